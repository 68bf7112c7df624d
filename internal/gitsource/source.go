// Package gitsource reads a folder of a git repository, which is named as
// URL#REF:FOLDER.
package gitsource

import (
	"errors"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"
)

const maxSourceLen = 2048

// A Source is a folder of a repository, at a ref. Only Fetch sees its credentials.
type Source struct {
	URL    string // without credentials
	Ref    string // empty for the default branch
	Folder string // empty for the repository's root

	login *url.Userinfo
}

var (
	// As in git, a colon before the first slash ends a scheme or a host. One letter is a drive.
	remoteStart = regexp.MustCompile(`^[^/\\]{2,}:`)
	// No part begins with a dash, so neither git nor ssh can take one for an option.
	hostForm = regexp.MustCompile(`^(\w[\w.+-]*@)?(\w[\w.-]*|\[[0-9a-fA-F:.]+\])$`)
	scpForm  = regexp.MustCompile(`^([^:\[]*(?:\[[^\]]*\])?):([^:@-][^@]*)$`)
	refForm  = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./+-]*$`)
	// What a shell or a terminal would read as more than text.
	unsafeChars = regexp.MustCompile("[\\pC\\pZ'\"`$\\\\?]")
)

// IsURL reports whether text names a repository, and not a folder. It may yet be malformed.
func IsURL(text string) bool {
	return strings.Contains(text, "://") || remoteStart.MatchString(text) && (strings.ContainsAny(text, "@#") || strings.Contains(text, "::"))
}

// Printable returns a folder's path as it is, and a URL without its credentials.
func Printable(text string) string {
	if !IsURL(text) {
		return text
	}
	if s, err := Parse(text); err == nil {
		return s.String()
	}
	return "a malformed URL"
}

// loginForm matches the user and password of a URL in a message, also if its colon was forgotten.
var loginForm = regexp.MustCompile(`(?i)(https?:?//)[^/\s]+@`)

// Redact returns a message without the credentials of the http and https URLs in it.
func Redact(message string) string { return loginForm.ReplaceAllString(message, "${1}***@") }

// Parse reads URL, URL#REF or URL#REF:FOLDER. Its errors repeat nothing of text, since any
// part of a malformed URL may be a password.
func Parse(text string) (s Source, err error) {
	address, fragment, hasFragment := strings.Cut(strings.TrimSpace(text), "#")
	ref, folder, _ := strings.Cut(fragment, ":")
	if s.Ref, s.Folder = ref, path.Clean(strings.Trim(folder, "/")); s.Folder == "." {
		s.Folder = ""
	}
	switch {
	case len(text) > maxSourceLen:
		return Source{}, errors.New("the URL is longer than the limit of 2,048 bytes")
	case strings.Contains(fragment, "@"):
		return Source{}, errMisplacedAt
	case hasFragment && fragment == "":
		return Source{}, errors.New("nothing follows the URL's #: add a tag, a branch or a commit, or remove the # for the default branch")
	case ref != "" && (!refForm.MatchString(ref) || strings.Contains(ref, "..")):
		return Source{}, errors.New("what follows the URL's # is not the name of a tag, a branch or a commit: write one such as #v1")
	case s.Folder != "" && (!fs.ValidPath(s.Folder) || unsafeChars.MatchString(strings.ReplaceAll(s.Folder, " ", ""))):
		return Source{}, errors.New("the URL's folder is not a path inside the repository: write one such as #v1:kafka/profiles")
	}
	if s.URL, s.login, err = parseAddress(address); err != nil {
		return Source{}, err
	}
	if unsafeChars.MatchString(s.URL) {
		return Source{}, errors.New("the URL has a query, a space, a quote, a $ or a backslash: remove it, or percent-encode it")
	}
	return s, nil
}

var (
	errForm        = errors.New("not a git URL that kgen takes: write https://HOST/PATH, ssh://USER@HOST/PATH, USER@HOST:PATH or file:///PATH, and then #REF")
	errMisplacedAt = errors.New("the URL has an @ after its host: percent-encode that, and any / or # in a password")
)

func parseAddress(address string) (clean string, login *url.Userinfo, _ error) {
	scheme, rest, hasScheme := strings.Cut(address, "://")
	if !hasScheme {
		if parts := scpForm.FindStringSubmatch(address); parts == nil || !hostForm.MatchString(parts[1]) {
			return "", nil, errForm
		}
		return address, nil, nil
	}
	_, where, _ := strings.Cut(rest, "/")
	if scheme != "file" && strings.Contains(where, "@") {
		return "", nil, errMisplacedAt
	}
	u, err := url.Parse(address)
	if err != nil || where == "" {
		return "", nil, errForm
	}
	host := strings.TrimSuffix(u.Host, ":"+u.Port())
	password, hasPassword := u.User.Password()
	switch {
	case strings.ContainsFunc(u.User.Username()+password, unicode.IsControl):
		return "", nil, errors.New("the URL's user or password has a control character: remove it")
	case scheme == "file" && u.Host == "" && u.User == nil:
		return address, nil, nil
	case scheme == "https" && hostForm.MatchString(host):
		// A token is often given as the user, so that is left out too.
		return "https://" + u.Host + "/" + where, u.User, nil
	case scheme == "ssh" && hasPassword:
		return "", nil, errors.New("ssh takes no password from a URL: remove it, and use a key")
	case scheme == "ssh" && hostForm.MatchString(strings.TrimPrefix(u.User.Username()+"@"+host, "@")):
		return address, nil, nil
	}
	return "", nil, errForm
}

// String returns the source as Parse reads it, without credentials.
func (s Source) String() string {
	switch {
	case s.Folder != "":
		return s.URL + "#" + s.Ref + ":" + s.Folder
	case s.Ref != "":
		return s.URL + "#" + s.Ref
	}
	return s.URL
}

// HasCredentials reports whether the URL was given with a user, a token or a password for https.
func (s Source) HasCredentials() bool { return s.login != nil }

// SameFolder reports whether two sources differ only in their refs.
func (s Source) SameFolder(other Source) bool {
	plain := func(address string) string { return strings.TrimSuffix(strings.TrimRight(address, "/"), ".git") }
	return plain(s.URL) == plain(other.URL) && s.Folder == other.Folder
}
