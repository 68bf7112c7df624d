package registry

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	kafka "github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/engine/service"
)

const (
	urlVariable      = "SCHEMA_REGISTRY_URL"
	usernameVariable = "SCHEMA_REGISTRY_USERNAME"
	passwordVariable = "SCHEMA_REGISTRY_PASSWORD"
	tokenVariable    = "SCHEMA_REGISTRY_TOKEN"
	tlsVariables     = "SCHEMA_REGISTRY_TLS"
)

// Variables implements service.Registry.
func (*Registry) Variables() []service.Variable { return variables }

var variables = []service.Variable{
	secret(urlVariable, func(cfg *service.Config) *string { return &cfg.SchemaRegistryURL }, checkURLs), // it may hold a password
	secret(usernameVariable, func(cfg *service.Config) *string { return &cfg.SchemaRegistryUsername }, checkUsername),
	secret(passwordVariable, func(cfg *service.Config) *string { return &cfg.SchemaRegistryPassword }, checkPassword),
	secret(tokenVariable, func(cfg *service.Config) *string { return &cfg.SchemaRegistryToken }, checkToken),
	{Name: tlsVariables, Read: func(r *env.Reader, cfg *service.Config, name string) {
		if config, set := kafka.ReadTLS(r, name); set {
			cfg.SchemaRegistryTLS = config
		}
	}},
}

func secret(name string, field func(*service.Config) *string, check func(service.Config) error) service.Variable {
	read := func(r *env.Reader, cfg *service.Config, name string) { env.Secret(r, field(cfg), name) }
	return service.Variable{Name: name, Read: read, Check: check}
}

// checkSettings is what Config.Validate finds of the registry's variables.
func checkSettings(cfg service.Config, prefix string) error {
	r := &env.Reader{Prefix: prefix}
	for _, v := range variables {
		if v.Check != nil {
			r.Reject(v.Name, v.Check(cfg))
		}
	}
	return r.Err()
}

// parseURLs never repeats its argument in an error.
func parseURLs(list string) (urls []*url.URL, _ error) {
	const want = "want a URL such as https://registry.example.com:8081, or several separated by commas"
	if _, err := env.Text(strings.TrimSpace(list)); err != nil {
		return nil, err
	}
	items, err := env.List(list)
	if err != nil {
		return nil, errors.New("required: " + want)
	}
	for _, item := range items {
		u, err := url.Parse(item)
		// An unescaped password can pass for a port, and then a path or a query.
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
			return nil, fmt.Errorf("%s, each with http:// or https://, and with no query", want)
		}
		urls = append(urls, u)
	}
	return urls, nil
}

func checkURLs(cfg service.Config) error {
	urls, err := parseURLs(cfg.SchemaRegistryURL)
	for _, u := range urls {
		switch {
		case u.Scheme == "http" && cfg.SchemaRegistryTLS != nil:
			return errors.New("it begins with http://, so the settings for TLS would not be used: use https://, or remove them")
		case u.User != nil && cfg.SchemaRegistryUsername+cfg.SchemaRegistryToken != "":
			return errors.New("it holds credentials, and so does another variable: keep one")
		}
	}
	return err
}

func checkUsername(cfg service.Config) error {
	if cfg.SchemaRegistryUsername == "" && cfg.SchemaRegistryPassword != "" {
		return errors.New("not set, and the password needs it")
	}
	return nil
}

func checkPassword(cfg service.Config) error {
	if cfg.SchemaRegistryUsername != "" && cfg.SchemaRegistryPassword == "" {
		return errors.New("not set, and the username needs it or its _FILE form")
	}
	return nil
}

func checkToken(cfg service.Config) error {
	switch token := strings.TrimSpace(cfg.SchemaRegistryToken); {
	case token != "" && cfg.SchemaRegistryUsername != "":
		return errors.New("set either it or a username and a password, not both")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return errors.New(`want the token alone, on one line, and without "Bearer"`)
	}
	return nil
}
