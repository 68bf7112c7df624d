package audit

// Writes needs a topic to take the service's batches as they are.
type Writes struct {
	Topic       string
	MaxBytes    int    // of a batch
	Compression string // as in kgen.yaml
}

func (n Writes) gather(g *gathering) { g.topic(n.Topic) }

func (n Writes) judge(f Facts) []Finding { return []Finding{n.size(f), n.codec(f)} }

func (n Writes) size(f Facts) Finding {
	const key = "max.message.bytes"
	c := check{"record-size", n.Topic}
	limit, err := f.Topics[n.Topic].Configs.number(key)
	switch {
	case err != nil:
		return c.unknown(key, err)
	case limit < int64(n.MaxBytes):
		return c.found(Unsafe, "%s is %d, and the service sends up to %d", key, limit, n.MaxBytes).
			withRisk("The brokers refuse events that the service has accepted, which then fail or hold up those behind them.", f.set(n.Topic, key, n.MaxBytes))
	}
	return c.ok("it takes the service's batches of up to %d bytes", n.MaxBytes)
}

func (n Writes) codec(f Facts) Finding {
	const key = "compression.type"
	c, sent := check{"compression", n.Topic}, n.Compression
	if sent == "none" {
		sent = "uncompressed"
	}
	stored, err := f.Topics[n.Topic].Configs.text(key)
	switch {
	case err != nil:
		return c.unknown(key, err)
	case stored != "producer" && stored != sent:
		return c.found(Warning, "%s is %s, and the service sends %s", key, stored, sent).
			withRisk("The brokers recompress every batch, which costs their CPU and can take a batch over the size limit.", f.set(n.Topic, key, "producer"))
	}
	return c.ok("it stores %s batches as they are sent", sent)
}
