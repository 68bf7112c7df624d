package profiles

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kgen/kgen/internal/gitsource"
)

// checkKgenSource checks a policy's kgen-source, which every project's script will hold.
func checkKgenSource(text string) error {
	if text == "" {
		return nil
	}
	source, err := gitsource.Parse(text)
	switch {
	case err != nil:
	case source.HasCredentials():
		err = errors.New("every project would record the URL's user and password: remove them, and give CI the secret KGEN_READ_TOKEN")
	case source.URL != text || strings.HasSuffix(text, ".tar.gz") || strings.HasSuffix(text, ".tgz"):
		err = errors.New("give a git URL alone, with no #REF: each project's lock names the commit")
	}
	if err != nil {
		return fmt.Errorf("kgen-source: %w", err)
	}
	return nil
}
