package rig

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// accounts is how many keys deposits are spread over.
const accounts = 97

// Deposit is the starter's event, with its id.
type Deposit struct {
	ID      string `json:"id,omitempty"`
	Account string `json:"account"`
	Amount  int64  `json:"amount"`
	Version int64  `json:"version,omitempty"`
}

// Nth returns deposit n. No two have the same amount, so a lost one and a
// repeated one cannot cancel out in a balance.
func Nth(n int) Deposit {
	return Deposit{ID: fmt.Sprint("d", n), Account: fmt.Sprint("a", n%accounts), Amount: int64(n) + 1}
}

// Record returns the deposit as a record for a partition.
func (d Deposit) Record(partition int32) *kgo.Record {
	value, _ := json.Marshal(Deposit{Account: d.Account, Amount: d.Amount, Version: d.Version}) // Strings and numbers always encode.
	return &kgo.Record{
		Partition: partition,
		Key:       []byte(d.Account),
		Value:     value,
		Headers:   []kgo.RecordHeader{{Key: "id", Value: []byte(d.ID)}},
	}
}

// Deposits returns deposits from up to but not including to, as records for a partition.
func Deposits(partition int32, from, to int) []*kgo.Record {
	var records []*kgo.Record
	for n := from; n < to; n++ {
		records = append(records, Nth(n).Record(partition))
	}
	return records
}

// Header returns the value of a record's header, or nil.
func Header(record *kgo.Record, key string) []byte {
	for _, h := range record.Headers {
		if h.Key == key {
			return h.Value
		}
	}
	return nil
}

// Send writes records to the input topic.
func (r *Rig) Send(records ...*kgo.Record) {
	r.t.Helper()
	r.sendWith(r.client, records)
}

// SendTransaction writes records to the input topic in a transaction that ends as told.
func (r *Rig) SendTransaction(end kgo.TransactionEndTry, records ...*kgo.Record) {
	r.t.Helper()
	client := r.NewClient(kgo.TransactionalID(r.Group + "-input"))
	r.must(client.BeginTransaction(), "begin a transaction")
	r.sendWith(client, records)
	r.must(client.EndTransaction(r.t.Context(), end), "end a transaction")

	// The coordinator answers before it writes the markers.
	r.Await("the transaction's markers", func(ctx context.Context) error {
		described, err := r.Admin.DescribeTransactions(ctx, r.Group+"-input")
		if err != nil {
			return err
		}
		if state := described[r.Group+"-input"].State; state != "CompleteCommit" && state != "CompleteAbort" {
			return fmt.Errorf("its state is %q", state)
		}
		return nil
	})
}

func (r *Rig) sendWith(client *kgo.Client, records []*kgo.Record) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	for _, record := range records {
		record.Topic = r.Topic
	}
	r.must(client.ProduceSync(ctx, records...).FirstErr(), "send to "+r.Topic)
}
