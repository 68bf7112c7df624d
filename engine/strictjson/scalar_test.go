package strictjson

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

func TestCompareIsExact(t *testing.T) {
	numbers := strings.Fields(`0 -0 0.0 1e-400 -1e-400 2e-400 1 1.0 0.1 0.10000000000000001 9007199254740992 9007199254740993 1e400 2e400 -1e400`)
	for _, a := range numbers {
		for _, b := range numbers {
			a, b := json.Number(a), json.Number(b)
			if got, want := compare(a, b), jsontree.Exact(a).Cmp(jsontree.Exact(b)); got != want {
				t.Errorf("%s against %s: got %d, want %d", a, b, got, want)
			}
		}
	}
}

func TestParseTimeTakesOnlyRFC3339(t *testing.T) {
	for _, valid := range []string{"2025-01-02T03:04:05Z", "2025-01-02T03:04:05.123456789Z", "2025-01-02T03:04:05.1+23:59"} {
		if _, err := ParseTime(valid); err != nil {
			t.Error(err)
		}
		for at := range len(valid) {
			for _, c := range strings.Split("|0|4|6|9|,|.|:|-|+| |Z|z|ſ", "|") {
				for _, text := range []string{valid[:at] + c + valid[at:], valid[:at] + c + valid[at+1:]} {
					_, err := ParseTime(text)
					if match := dateTime.FindStringSubmatch(text); err == nil && (match == nil || strings.Trim(match[2], "0") != "") {
						t.Errorf("%s was accepted", text)
					}
				}
			}
		}
	}
}
