package transaction

import "github.com/twmb/franz-go/pkg/kgo"

// Held returns the records in an attempt's Outputs, for a test that commits no transaction.
func Held(packed []byte) (records []*kgo.Record) {
	for len(packed) > 0 {
		one := new(chunk)
		packed, _ = one.add(packed, nil, 0)
		records = append(records, &one.records[0])
	}
	return records
}
