package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/service"
)

const (
	// requestTimeout limits one request to one URL.
	requestTimeout = 10 * time.Second
	// maxAnswerBytes limits the body of an answer, and so the size of a schema.
	maxAnswerBytes = 8 << 20
)

// These are the registry's own answers. Any other error of a request is a consumer.Outage.
var (
	errNotFound = errors.New("not found")
	errRefused  = errors.New("the registry refuses it")
)

// A client sends each request to one URL after another, until one of them answers.
type client struct {
	endpoints []endpoint
	http      *http.Client
	unusable  error    // what is wrong with the settings
	secrets   []string // to keep out of errors, as a server may repeat what it was sent
	prefix    string   // of the environment variables
	log       *slog.Logger
	// applyCommand is the cure for a schema that is not registered.
	applyCommand string

	preferred atomic.Int32 // the endpoint that answered last

	mu       sync.Mutex
	failure  error     // of the last request, if that met an outage
	loggedAt time.Time // when that outage was last logged
}

type endpoint struct {
	*sr.Client
	url string // without credentials
}

type quietKey struct{}

// quietly returns the context of requests that no record is waiting for. Their failure is not
// logged, and does not count as an outage that holds the service up.
func quietly(ctx context.Context) context.Context { return context.WithValue(ctx, quietKey{}, true) }

// NewClient returns a client of the registry that cfg names, for tools.
func NewClient(cfg service.Config) (*sr.Client, error) {
	c := newClient(cfg, "")
	if c.unusable != nil {
		return nil, c.unusable
	}
	var urls []string
	for _, e := range c.endpoints {
		urls = append(urls, e.url)
	}
	return sr.NewClient(append(c.endpoints[0].Opts(), sr.URLs(urls...))...)
}

func newClient(cfg service.Config, prefix string) *client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: cfg.SchemaRegistryTLS.Clone(), IdleConnTimeout: time.Minute}
	c := &client{
		http:   &http.Client{Timeout: requestTimeout, Transport: limited{transport}},
		prefix: prefix, log: cmp.Or(cfg.Log, slog.Default()), unusable: checkSettings(cfg, prefix),
	}
	if c.unusable != nil {
		return c
	}
	urls, _ := parseURLs(cfg.SchemaRegistryURL) // checkSettings has parsed them
	for _, u := range urls {
		username, password, token := cfg.SchemaRegistryUsername, cfg.SchemaRegistryPassword, strings.TrimSpace(cfg.SchemaRegistryToken)
		if u.User != nil {
			password, _ = u.User.Password()
			username, u.User = u.User.Username(), nil
		}
		opts := []sr.ClientOpt{sr.URLs(u.String()), sr.HTTPClient(c.http), sr.BearerToken(token)}
		if username != "" {
			opts = append(opts, sr.BasicAuth(username, password))
			c.secrets = append(c.secrets, base64.StdEncoding.EncodeToString([]byte(username+":"+password)))
		}
		cl, err := sr.NewClient(opts...)
		c.endpoints, c.secrets, c.unusable = append(c.endpoints, endpoint{cl, u.String()}), append(c.secrets, password, token), cmp.Or(c.unusable, err)
	}
	return c
}

func (c *client) close() { c.http.CloseIdleConnections() }

// limited is a transport whose answers have at most maxAnswerBytes.
type limited struct{ *http.Transport }

func (l limited) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := l.Transport.RoundTrip(request)
	if err == nil {
		answer.Body = http.MaxBytesReader(nil, answer.Body, maxAnswerBytes)
	}
	return answer, err
}

// ask makes a request. Its error is errNotFound, errRefused, an outage, or one of the settings.
func ask[T any](ctx context.Context, c *client, request func(*sr.Client) (T, error)) (answer T, err error) {
	if c.unusable != nil {
		return answer, c.unusable
	}
	var causes []string
	for i, first := 0, int(c.preferred.Load()); i < len(c.endpoints) && (i == 0 || ctx.Err() == nil); i++ {
		at := (first + i) % len(c.endpoints)
		answer, err = request(c.endpoints[at].Client)
		if answered, verdict := c.verdict(err); answered {
			c.preferred.Store(int32(at))
			c.noteAnswer()
			return answer, verdict
		}
		c.preferred.Store(int32((at + 1) % len(c.endpoints))) // in case this one has used up the caller's time
		causes = append(causes, c.endpoints[at].url+" "+c.explain(err))
	}
	err = errors.New("the schema registry at " + strings.Join(causes, "; and at "))
	if ctx.Value(quietKey{}) == nil && ctx.Err() == nil {
		c.noteOutage(err)
	}
	return answer, consumer.Outage(err)
}

// verdict reports whether err comes from a registry that has understood the request. A
// proxy or a wrong path gives a 404 too, but without one of the registry's codes.
func (c *client) verdict(err error) (answered bool, _ error) {
	answer, _ := errors.AsType[*sr.ResponseError](err)
	switch {
	case answer == nil:
		return err == nil, nil
	case answer.StatusCode == http.StatusNotFound && sr.IsNotFoundError(answer.ErrorCode):
		return true, errNotFound
	case answer.StatusCode == http.StatusConflict, answer.StatusCode == http.StatusUnprocessableEntity:
		return answer.Method == http.MethodPost, fmt.Errorf("%w: %s", errRefused, c.quote(answer.Message))
	}
	return false, nil
}

// explain completes a sentence about a URL that gave no answer.
func (c *client) explain(err error) string {
	checkURL := "check " + c.prefix + urlVariable + ", including its path"
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		said := fmt.Sprintf("HTTP %d", answer.StatusCode)
		if answer.ErrorCode != 0 {
			said += ", " + c.quote(answer.Message)
		}
		switch code := answer.StatusCode; {
		case code == http.StatusUnauthorized, code == http.StatusForbidden:
			return fmt.Sprintf("refuses the credentials (%s): check %s and %s, or %s, and what they may do",
				said, c.prefix+usernameVariable, c.prefix+passwordVariable, c.prefix+tokenVariable)
		case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
			return "is unavailable (" + said + ")"
		}
		return "does not answer as a registry does (" + said + "): " + checkURL
	}

	failure, _ := errors.AsType[*url.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		return fmt.Sprintf("is not trusted (%v): check %s_CA and the URL's host", failure.Err, c.prefix+tlsVariables)
	case errors.Is(err, context.DeadlineExceeded):
		return "does not answer in time"
	case failure != nil && strings.Contains(failure.Err.Error(), "remote error: tls:"): // crypto/tls has no type for it
		return fmt.Sprintf("refuses the connection (%v): check %s_CERT", failure.Err, c.prefix+tlsVariables)
	case failure != nil:
		return "cannot be reached: " + c.redact(failure.Err.Error())
	}
	return "does not answer as a registry does (" + c.redact(err.Error()) + "): " + checkURL
}

// quote makes a server's words fit for an error.
func (c *client) quote(text string) string { return fmt.Sprintf("%.1000q", c.redact(text)) }

func (c *client) redact(text string) string {
	for _, secret := range c.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "xxxxx")
		}
	}
	return text
}

// noteOutage logs an outage when it begins, and then every half minute.
func (c *client) noteOutage(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure = err; time.Since(c.loggedAt) >= 30*time.Second {
		c.loggedAt = time.Now()
		c.log.Error("the schema registry is unavailable", "error", err)
	}
}

func (c *client) noteAnswer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil {
		c.failure, c.loggedAt = nil, time.Time{}
		c.log.Info("the schema registry answers again")
	}
}

// outage returns the outage that a request has met, unless one has been answered since.
func (c *client) outage() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failure
}
