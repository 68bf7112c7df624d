package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/kgen/kgen/engine/env"
)

// Security returns the client options that the KAFKA_TLS* and KAFKA_SASL_* variables
// ask for. It reports problems to r, and never puts a secret in them.
func Security(r *env.Reader) []kgo.Opt {
	var opts []kgo.Opt
	config, encrypt := ReadTLS(r, "KAFKA_TLS")
	asked := encrypt
	declined := false
	env.Var(r, &encrypt, "KAFKA_TLS", func(s string) (bool, error) {
		on, err := env.Bool(s)
		if declined = err == nil && !on; declined && asked {
			return false, errors.New("other " + r.Prefix + "KAFKA_TLS_ variables are set: remove either it or them")
		}
		return on, err
	})
	if encrypt {
		opts = append(opts, kgo.DialTLSConfig(config))
	}
	return append(opts, readSASL(r, encrypt || declined)...)
}

// ReadTLS reads the variables NAME_CA, NAME_CERT, NAME_KEY and NAME_SERVER_NAME, and reports
// whether any of them is set.
func ReadTLS(r *env.Reader, name string) (*tls.Config, bool) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	var ca, cert, key string
	hasCA, hasCert, hasKey := env.Secret(r, &ca, name+"_CA"), env.Secret(r, &cert, name+"_CERT"), env.Secret(r, &key, name+"_KEY")
	env.Var(r, &config.ServerName, name+"_SERVER_NAME", env.Text)

	if ca != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			r.Reject(name+"_CA", errors.New("want certificates in PEM, or a file of them in its _FILE form"))
		}
	}
	switch {
	case hasCert && !hasKey:
		r.Reject(name+"_KEY", errors.New("not set, and the client certificate needs its key"))
	case hasKey && !hasCert:
		r.Reject(name+"_CERT", errors.New("not set, and the client key needs its certificate"))
	case cert != "" && key != "":
		pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
		switch {
		case err == nil:
		case strings.Contains(key, "ENCRYPTED"):
			r.Reject(name+"_KEY", errors.New("the key is encrypted: decrypt it with `openssl pkey`"))
		case !x509.NewCertPool().AppendCertsFromPEM([]byte(cert)):
			r.Reject(name+"_CERT", errors.New("want a certificate in PEM, or a file of it in its _FILE form"))
		default:
			r.Reject(name+"_KEY", fmt.Errorf("want the key of %s_CERT in PEM, or a file of it in its _FILE form: %w", r.Prefix+name, err))
		}
		// With config.Certificates, Go would not send a certificate whose authority the
		// broker does not list, and the error would then say that there is no certificate.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, hasCA || hasCert || hasKey || config.ServerName != ""
}

// readSASL allows PLAIN only if TLS is on, or was turned off on purpose.
func readSASL(r *env.Reader, allowPlain bool) []kgo.Opt {
	var mechanism, user, password string
	env.Var(r, &mechanism, "KAFKA_SASL_MECHANISM", env.Text)
	hasUser, hasPassword := env.Secret(r, &user, "KAFKA_SASL_USERNAME"), env.Secret(r, &password, "KAFKA_SASL_PASSWORD")
	if mechanism == "" && !hasUser && !hasPassword {
		return nil
	}
	if !hasUser {
		r.Reject("KAFKA_SASL_USERNAME", errors.New("not set, and SASL needs it"))
	}
	if !hasPassword {
		r.Reject("KAFKA_SASL_PASSWORD", errors.New("not set, and SASL needs it or its _FILE form"))
	}
	switch strings.ToUpper(mechanism) {
	case "SCRAM-SHA-256":
		return []kgo.Opt{kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha256Mechanism())}
	case "SCRAM-SHA-512":
		return []kgo.Opt{kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha512Mechanism())}
	case "PLAIN":
		if allowPlain {
			return []kgo.Opt{kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism())}
		}
		r.Reject("KAFKA_TLS", errors.New("set it to true, or to false if PLAIN may send the password unencrypted"))
	default:
		r.Reject("KAFKA_SASL_MECHANISM", errors.New("want PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512; others go in the client options"))
	}
	return nil
}
