package e2e

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// someWork keeps handlers busy for long enough that faults meet them.
var someWork = probe.Rule{Do: probe.Work, Time: 2 * time.Millisecond}

// slowWork keeps several records in flight at every moment of a load.
var slowWork = rig.Rules(probe.Rule{Do: probe.Work, Time: 60 * time.Millisecond})

// depositRange returns deposits from up to but not including to.
func depositRange(from, to int) []rig.Deposit {
	var deposits []rig.Deposit
	for n := from; n < to; n++ {
		deposits = append(deposits, rig.Nth(n))
	}
	return deposits
}

func depositIDs(deposits []rig.Deposit) []string {
	var ids []string
	for _, d := range deposits {
		ids = append(ids, d.ID)
	}
	return ids
}

// noise returns n characters that compression barely shrinks.
func noise(n int) string {
	var text strings.Builder
	for text.Len() < n {
		text.WriteString(rand.Text())
	}
	return text.String()[:n]
}

const (
	ledgerAccounts   = 8
	ledgerPartitions = 2
)

// entry returns deposit n of a ledger: a workload that every profile can read,
// as each account's deposits have versions from 1.
func entry(n int) rig.Deposit {
	d := rig.Nth(n)
	d.Account, d.Version = fmt.Sprint("a", n%ledgerAccounts), int64(n/ledgerAccounts)+1
	return d
}

// ledger returns entries from up to but not including to.
func ledger(from, to int) []rig.Deposit {
	var deposits []rig.Deposit
	for n := from; n < to; n++ {
		deposits = append(deposits, entry(n))
	}
	return deposits
}

// sendLedger sends entries from up to but not including to, each account's to one of ledgerPartitions.
func sendLedger(r *rig.Rig, from, to int) {
	var records []*kgo.Record
	for n := from; n < to; n++ {
		records = append(records, entry(n).Record(int32(n%ledgerPartitions)))
	}
	r.Send(records...)
}

// keyless returns a deposit as a record without a key, which no ordering keeps apart from its resends.
func keyless(d rig.Deposit, partition int32) *kgo.Record {
	record := d.Record(partition)
	record.Key = nil
	return record
}

// withHeaders replaces a record's headers. Each is NAME=VALUE.
func withHeaders(record *kgo.Record, headers ...string) *kgo.Record {
	record.Headers = nil
	for _, header := range headers {
		name, value, _ := strings.Cut(header, "=")
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
	}
	return record
}

// cloudEvent returns a deposit as a CloudEvent with this source and id. Its id
// header is there for the rig alone.
func cloudEvent(d rig.Deposit, partition int32, source, id string) *kgo.Record {
	return withHeaders(d.Record(partition), "id="+d.ID, "ce_specversion=1.0", "ce_source="+source, "ce_id="+id)
}
