package audit

// Transactions needs Kafka to remember how each transaction ended.
func Transactions(d Durability) Need {
	return coordinatorLog{Stored{Topic: "__transaction_state", Durability: d}, "transaction.state.log.replication.factor", "the outcomes of transactions"}
}
