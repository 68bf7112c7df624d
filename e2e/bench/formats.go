package main

import (
	"context"
	"encoding/binary"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/e2e/bench/report"
	"github.com/kgen/kgen/e2e/bench/work"
)

// A format is a codec with a registry. Its schema is the starter's deposit.
type format struct {
	codec, file string
	language    sr.SchemaType
	// appendValue appends what follows the schema's id.
	appendValue func([]byte, work.Deposit) []byte
}

var inAvro = &format{codec: "avro", file: "deposit.avsc", language: sr.TypeAvro, appendValue: func(b []byte, d work.Deposit) []byte {
	b = append(binary.AppendVarint(b, int64(len(d.Account))), d.Account...)
	return binary.AppendVarint(b, d.Amount)
}}

var inProtobuf = &format{codec: "protobuf", file: "deposit.proto", language: sr.TypeProtobuf, appendValue: func(b []byte, d work.Deposit) []byte {
	const firstMessage, accountTag, amountTag = 0, 1<<3 | 2, 2 << 3
	b = append(binary.AppendUvarint(append(b, firstMessage, accountTag), uint64(len(d.Account))), d.Account...)
	return binary.AppendUvarint(append(b, amountTag), uint64(d.Amount))
}}

// encode returns a deposit in Confluent's wire format.
func (f *format) encode(schemaID int, d work.Deposit) []byte {
	return f.appendValue(binary.BigEndian.AppendUint32([]byte{0}, uint32(schemaID)), d)
}

func (f *format) service() service {
	return service{flags: "--semantics at-least-once --codec " + f.codec, handle: f.codec + ".go"}
}

func (f *format) starterSchema(ctx context.Context, b *builder) (sr.Schema, error) {
	dir, err := f.service().generate(ctx, b)
	if err != nil {
		return sr.Schema{}, err
	}
	text, err := os.ReadFile(filepath.Join(dir, "schemas", f.file))
	return sr.Schema{Schema: string(text), Type: f.language}, err
}

func (f *format) row(language string) row {
	return row{
		name: f.codec, title: "At least once, no work, in " + language + " with a registry", unit: report.Rate,
		load: load{partitions: 6, keys: 1000, records: 1_600_000, preloaded: true, format: f},
		play: drain,
		contestants: []contestant{
			{name: "kgen", program: f.service()},
			{name: "confluent", program: confluentPeer(f.codec), records: 500_000},
		},
		targets: []report.Target{times("kgen", 3, "confluent")},
	}
}
