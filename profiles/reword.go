package profiles

func rewordSemantics(q *Question, s *Spec) {
	if !s.Consumes() {
		q.Help = "A service can die before it learns whether Kafka has an event. Choose at-least-once if you will send it again, and at-most-once if a repeat is worse than a loss. Choose exactly-once if several events must appear together or not at all, such as both sides of a transfer; a batch that you send again can still be stored twice."
		q.summarize(string(AtLeastOnce), "after a crash you resend: no loss, but maybe repeats")
		q.summarize(string(ExactlyOnce), "send events in batches: readers see all of one, or none")
		q.summarize(string(AtMostOnce), "after a crash you don't resend: no repeats, maybe losses")
	}
}

func rewordDedupe(q *Question, s *Spec) {
	if s.Semantics == ExactlyOnce {
		q.summarize(string(NoStore), "its only work is the results that it sends to Kafka")
		return
	}
	q.Prompt = "Skip repeats, so that (say) an email is sent once?"
	q.Help = "A database can remember which events are done, so that a repeat is skipped. Only a crash or a stall between the work and the note that it is done can still repeat it. Choose none if doing the work twice is harmless."
	q.summarize(string(NoStore), "no: doing the work twice is harmless")
	q.summarize(string(Postgres), "yes: remember finished events in Postgres")
	q.summarize(string(MySQL), "yes: in MySQL or MariaDB")
	q.summarize(string(SQLite), "yes: in a local file; no server, but one instance only")
	q.summarize(string(Redis), "yes: in Redis")
}

func rewordIDFrom(q *Question, s *Spec) {
	if !s.Consumes() {
		q.Prompt = "Where does an event's id go?"
		q.Help = "Readers recognise a repeat by its id. header:NAME is a record header, such as header:ce_id for CloudEvents, and field:PATH a field of the JSON value, such as field:meta.id."
	}
}

func rewordPartitioner(q *Question, s *Spec) {
	if s.Processes() {
		q.Prompt = "How are the results spread over the partitions?"
	}
}
