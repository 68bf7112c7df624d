import io.confluent.parallelconsumer.ParallelConsumerOptions;
import io.confluent.parallelconsumer.ParallelStreamProcessor;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Handles deposits in key order, with Confluent's parallel-consumer. */
public final class Peer {
    public static void main(String[] args) throws Exception {
        Meter meter = new Meter();
        Properties config = new Properties();
        config.put(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, String.join(",", meter.job.brokers()));
        config.put(ConsumerConfig.GROUP_ID_CONFIG, meter.job.group());
        config.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "earliest");
        config.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, false);
        config.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
        config.put(ConsumerConfig.MAX_POLL_RECORDS_CONFIG, 5000);

        ParallelStreamProcessor<String, byte[]> processor = ParallelStreamProcessor.createEosStreamProcessor(
                ParallelConsumerOptions.<String, byte[]>builder()
                        .consumer(new KafkaConsumer<>(config, new StringDeserializer(), new ByteArrayDeserializer()))
                        .ordering(ParallelConsumerOptions.ProcessingOrder.KEY)
                        .maxConcurrency(meter.job.workers())
                        // Enough from the start that no worker waits for a record of a free key.
                        .messageBufferSize(Math.max(2000, 5 * meter.job.workers()))
                        .commitMode(ParallelConsumerOptions.CommitMode.PERIODIC_CONSUMER_ASYNCHRONOUS)
                        .commitInterval(Duration.ofSeconds(1))
                        .build());
        processor.subscribe(List.of(meter.job.topic()));
        processor.poll(context -> meter.handle(Meter.decode(context.value())));
    }
}
