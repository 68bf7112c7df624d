package probe

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	sizeBytes = 4 // before each request and reply
	// maxReplyBytes is the client's own limit. A larger size means that the
	// other end does not speak plain Kafka.
	maxReplyBytes = 100 << 20
	// invalidAcks makes a broker refuse a write without storing any of it.
	invalidAcks = 2
)

// A request is one that awaits its reply.
type request struct {
	kmsg.Request // filled in only if the witness cares
	time         int64
}

// A tappedConn passes on whole requests and replies.
type tappedConn struct {
	net.Conn
	tap    *tap
	unsent []byte // the start of a request
	unread []byte // the rest of a reply

	mu    sync.Mutex
	asked map[int32]request // by correlation id
}

func (c *tappedConn) Write(p []byte) (int, error) {
	c.unsent = append(c.unsent, p...)
	for len(c.unsent) >= sizeBytes {
		end := sizeBytes + int(binary.BigEndian.Uint32(c.unsent))
		if len(c.unsent) < end {
			break
		}
		frame := c.unsent[:end]
		c.unsent = c.unsent[end:]
		if err := c.inspectRequest(frame[sizeBytes:]); err != nil {
			return 0, err
		}
		if _, err := c.Conn.Write(frame); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// inspectRequest may change the request in place.
func (c *tappedConn) inspectRequest(frame []byte) error {
	header := kbin.Reader{Src: frame}
	key, version, correlation := header.Int16(), header.Int16(), header.Int32()
	req := kmsg.RequestForKey(key)
	if req == nil {
		return nil
	}
	req.SetVersion(version)
	header.NullableString() // the client id
	if req.IsFlexible() {
		kmsg.SkipTags(&header)
	}
	body := header.Src

	produce, writes := req.(*kmsg.ProduceRequest)
	refuse := writes && c.tap.cues.inForce(Refuse)
	lookUp, screened := req.(*kmsg.MetadataRequest)
	screened = screened && c.tap.screen != nil
	if refuse || screened || c.tap.witness.watches(req) {
		if err := req.ReadFrom(body); err != nil {
			return fmt.Errorf("the probe cannot read a %s request: %w", kmsg.NameForKey(key), err)
		}
	}
	if screened {
		if err := c.tap.screen(lookUp); err != nil {
			return err
		}
	}
	if refuse {
		produce.Acks = invalidAcks
		copy(body, produce.AppendTo(nil))
		c.tap.notes.write(Note{Step: Tampered})
	}
	if commit, commits := req.(*kmsg.OffsetCommitRequest); commits && c.tap.cues.inForce(Damage) && damageLists(commit) {
		copy(body, commit.AppendTo(nil))
		c.tap.notes.write(Note{Step: Tampered})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asked[correlation] = request{req, c.tap.notes.now()}
	return nil
}

func (c *tappedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		frame, err := readFrame(c.Conn)
		if err == nil {
			err = c.inspectReply(frame[sizeBytes:])
		}
		if err != nil {
			return 0, err
		}
		c.unread = frame
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func readFrame(r io.Reader) ([]byte, error) {
	var prefix [sizeBytes]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size > maxReplyBytes {
		return nil, fmt.Errorf("a reply claims %d bytes: the broker may want TLS", size)
	}
	frame := make([]byte, sizeBytes+size)
	copy(frame, prefix[:])
	_, err := io.ReadFull(r, frame[sizeBytes:])
	return frame, err
}

// inspectReply returns an error if the client is not to have the reply.
func (c *tappedConn) inspectReply(frame []byte) error {
	header := kbin.Reader{Src: frame}
	correlation := header.Int32()
	c.mu.Lock()
	req, known := c.asked[correlation]
	delete(c.asked, correlation)
	c.mu.Unlock()
	if !known {
		return nil
	}

	if c.tap.witness.watches(req.Request) {
		reply := req.ResponseKind()
		if reply.IsFlexible() {
			kmsg.SkipTags(&header)
		}
		if err := reply.ReadFrom(header.Src); err != nil {
			return fmt.Errorf("the probe cannot read a %s reply: %w", kmsg.NameForKey(req.Key()), err)
		}
		c.tap.witness.see(req, reply)
	}
	if released, armed := c.tap.cues.take(cue{HoldReply, req.Key()}, req.time); armed {
		c.tap.notes.write(Note{Step: Held})
		<-released
	}
	if _, armed := c.tap.cues.take(cue{LoseReply, req.Key()}, req.time); armed {
		c.tap.notes.write(Note{Step: Tampered})
		_ = c.Close()
		return io.EOF
	}
	return nil
}

func (c *tappedConn) Close() error {
	c.tap.forget(c)
	return c.Conn.Close()
}
