package servers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"
)

// Credentials are PEM files: a new authority, and a client that it has signed.
type Credentials struct {
	CA, Cert, Key string

	server string // a key and its certificate, for 127.0.0.1
}

// issueCredentials writes files whose paths begin with base.
func issueCredentials(base string) (Credentials, error) {
	ca, err := issue(&x509.Certificate{Subject: pkix.Name{CommonName: "authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil)
	if err != nil {
		return Credentials{}, err
	}
	server, serverErr := issue(&x509.Certificate{Subject: pkix.Name{CommonName: "broker"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, ca)
	client, clientErr := issue(&x509.Certificate{Subject: pkix.Name{CommonName: SecureUser}}, ca)
	if err := errors.Join(serverErr, clientErr); err != nil {
		return Credentials{}, err
	}
	c := Credentials{CA: base + "-ca.pem", Cert: base + "-client.pem", Key: base + "-client.key", server: base + "-server.pem"}
	return c, errors.Join(
		os.WriteFile(c.CA, ca.certPEM, 0o600),
		os.WriteFile(c.Cert, client.certPEM, 0o600),
		os.WriteFile(c.Key, client.keyPEM, 0o600),
		os.WriteFile(c.server, append(server.keyPEM, server.certPEM...), 0o600),
	)
}

type identity struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// issue signs cert, with its own key if there is no issuer.
func issue(cert *x509.Certificate, issuer *identity) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	id := &identity{cert: cert, key: key}
	if issuer == nil {
		issuer = id
	}
	cert.NotBefore, cert.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	certDER, certErr := x509.CreateCertificate(rand.Reader, cert, issuer.cert, &key.PublicKey, issuer.key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	id.certPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	id.keyPEM = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	return id, errors.Join(certErr, keyErr)
}
