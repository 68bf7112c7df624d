import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/** Package work, for the Java peers: the same job, decoding, sleep, count and report. */
final class Meter {
    record Job(List<String> brokers, String topic, String output, String group,
            int records, int warmup, int workers, long sleep) {}

    record Deposit(String account, long amount) {}

    private record Report(long records, long elapsed, long cpu) {}

    private record Mark(long time, long cpu) {
        static Mark now() {
            return new Mark(System.nanoTime(),
                    ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos());
        }
    }

    private static final ObjectMapper JSON =
            new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
    private static final ObjectReader READER = JSON.readerFor(Deposit.class);
    private static final ObjectWriter WRITER = JSON.writerFor(Deposit.class);

    final Job job;
    private final AtomicLongArray seen;
    private final AtomicLong count = new AtomicLong();
    private volatile Mark start;

    Meter() throws IOException {
        job = JSON.readValue(System.getenv("BENCH_JOB"), Job.class);
        seen = new AtomicLongArray(job.records() / 64 + 1);
    }

    static Deposit decode(byte[] value) {
        try {
            return READER.readValue(value);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static byte[] encode(Deposit deposit) {
        try {
            return WRITER.writeValueAsBytes(deposit);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Does a deposit's work, and counts it. */
    void handle(Deposit deposit) {
        long amount = deposit.amount();
        if (job.sleep() > 0) {
            // Thread.sleep would round up to a millisecond.
            long until = System.nanoTime() + scatter(-amount) % job.sleep();
            for (long left; (left = until - System.nanoTime()) > 0; ) {
                LockSupport.parkNanos(left);
            }
        }
        long bit = 1L << (amount % 64);
        if ((seen.getAndAccumulate((int) (amount / 64), bit, (a, b) -> a | b) & bit) != 0) {
            return;
        }
        long n = count.incrementAndGet();
        if (n == job.warmup()) {
            start = Mark.now();
        } else if (n == job.records()) {
            Mark end = Mark.now();
            Report report = new Report(n - job.warmup(), end.time() - start.time(), end.cpu() - start.cpu());
            System.out.println(JSON.valueToTree(report).toString());
        }
    }

    private static long scatter(long n) {
        long x = n * 0x9e3779b97f4a7c15L;
        return ((x ^ (x >>> 32)) * 0xd6e8feb86659fd93L) >>> 32;
    }
}
