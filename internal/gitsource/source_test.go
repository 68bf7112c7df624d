package gitsource

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Source{
		"https://git.example.com/a/b.git#v1.2":              {URL: "https://git.example.com/a/b.git", Ref: "v1.2"},
		"https://me:s3cret@git.example.com:8443/a#team/x:p": {URL: "https://git.example.com:8443/a", Ref: "team/x", Folder: "p"},
		"https://s3cret@git.example.com/a":                  {URL: "https://git.example.com/a"},
		"ssh://git@[::1]:2222/a#:./kafka/profiles/":         {URL: "ssh://git@[::1]:2222/a", Folder: "kafka/profiles"},
		"git@git.example.com:a/b.git":                       {URL: "git@git.example.com:a/b.git"},
		"work:a/b#main":                                     {URL: "work:a/b", Ref: "main"},
		"file:///srv/my%20profiles#v1\n":                    {URL: "file:///srv/my%20profiles", Ref: "v1"},
	} {
		got, err := Parse(text)
		if got.login = nil; err != nil || got != want || !IsURL(text) {
			t.Errorf("%q gives %#v and %v", text, got, err)
		}
		if again, err := Parse(Printable(text)); err != nil || again != want {
			t.Errorf("%q is recorded as %q", text, Printable(text))
		}
	}
}

func TestFoldersAreNotURLs(t *testing.T) {
	for _, text := range []string{"profiles", "../a#b", `C:\team@work`, "C:/a#b", "./a:b#c", "old:profiles", "/home/me@corp/profiles"} {
		if IsURL(text) || Printable(text) != text {
			t.Errorf("%q is taken for a URL", text)
		}
	}
}

func TestMalformedURLsAreRefusedWithoutBeingRepeated(t *testing.T) {
	for _, text := range []string{
		"ext::s3cret", "ext::sh -c s3cret#v1", "fd::3#s3cret", "http://example.com/s3cret", "git://example.com/s3cret", "file://host/s3cret",
		"-oOption=s3cret:a#v1", "ssh://-oOption=s3cret/a", "ssh://-u@example.com/s3cret", "git@example.com:-s3cret#v1", "--upload-pack=s3cret://a/b",
		"https://example.com/a#--upload-pack=s3cret", "https://example.com/a#+s3cret", "https://example.com/a#s3cret..b", "https://example.com/s3cret#",
		"https://example.com/a#v1:../s3cret", "https://example.com/a?token=s3cret", "https://example.com/a'$(s3cret)", "https://s3cret",
		"https://me:s3cret#x@example.com/a", "https://me:1/s3cret@example.com/a", "https://s3cret/x@example.com/a", "https://me:s3cret%zz@example.com/a",
		"https://me:s3cret%0Ahost=b@example.com/a", "me:s3cret@example.com/a#v1", "https:/me:s3cret@example.com/a", "ssh://me:s3cret@example.com/a",
		"https://example.com/s3cret" + strings.Repeat("a", maxSourceLen),
	} {
		_, err := Parse(text)
		if !IsURL(text) || err == nil || strings.Contains(err.Error()+Printable(text), "s3cret") {
			t.Errorf("%.60q gives %v, and prints as %q", text, err, Printable(text))
		}
	}
}
