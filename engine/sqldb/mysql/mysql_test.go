package mysql

import (
	"net/url"
	"testing"
)

func TestSSLModeBecomesTheDriversOption(t *testing.T) {
	for query, want := range map[string]string{
		"ssl-mode=REQUIRED":           "tls=skip-verify",
		"sslMode=verify_identity&a=b": "a=b&tls=true",
		"ssl-mode=DISABLED":           "tls=false",
		"ssl-mode=sometimes":          "",
		"ssl-mode=REQUIRED&tls=false": "",
	} {
		options, _ := url.ParseQuery(query)
		if err := translateSSLMode(options); (err != nil) != (want == "") || err == nil && options.Encode() != want {
			t.Errorf("%s became %s (%v), want %q", query, options.Encode(), err, want)
		}
	}
}
