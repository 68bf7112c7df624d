package registry_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/registry"
	"github.com/kgen/kgen/engine/service"
)

func (f *fixture) check() (string, error) {
	var out strings.Builder
	err := f.d.CheckSchemas(f.t.Context(), f.cfg, &out)
	return out.String(), err
}

func (f *fixture) applied() string {
	var out strings.Builder
	f.must(f.d.ApplySchemas(f.t.Context(), f.cfg, &out))
	return out.String()
}

func asProducer(d *service.Definition) { d.Role = service.RoleProducer }

func importingMoney(d *service.Definition) {
	t := orderType
	t.Schema = &codec.Schema{
		Text:    toy{Type: "shop.Order", Imports: []string{"lib/money"}}.text(),
		Imports: []*codec.Schema{{Name: "lib/money", Text: toy{Type: "Money"}.text()}},
	}
	d.Formats["in"] = codec.Format{Value: types(t)}
}

func TestSubjectsFollowTheStrategy(t *testing.T) {
	for strategy, want := range map[codec.Strategy][]string{
		"":                    {"t-value", "t-key"},
		codec.RecordName:      {"shop.Order", "shop.Refund", "t-key"},
		codec.TopicRecordName: {"t-shop.Order", "t-shop.Refund", "t-key"},
	} {
		if got := registry.Subjects("t", codec.Format{Value: types(orderType, refundType), Key: types(keyType), Subjects: strategy}); !slices.Equal(got, want) {
			t.Errorf("%s gives %v", strategy, got)
		}
	}
}

func TestApplyRegistersImportsFirstAndOnlyOnce(t *testing.T) {
	t.Parallel()
	f := withoutBroker(t, asProducer, importingMoney)
	f.cfg.Topic = "prod.in"
	f.register("lib/money", toy{Type: "OldMoney"})
	out, err := f.check()
	if wantText(t, out, "FAIL  prod.in-value", "run `s schemas apply`"); err == nil || f.registry.Fake.SubjectExists("prod.in-value") {
		t.Errorf("the check gave %v", err)
	}
	if got := f.applied(); got != "lib/money: registered as version 2 with id 2\nprod.in-value: registered as version 1 with id 3\n" {
		t.Errorf("apply printed %q", got)
	}
	if got, _ := f.registry.Fake.GetSchema("prod.in-value", 1); !slices.Equal(got.References, []sr.SchemaReference{{Name: "lib/money", Subject: "lib/money", Version: 2}}) {
		t.Errorf("the references are %v", got.References)
	}
	wantText(t, f.applied(), "prod.in-value: is registered already, as version 1")
	_, err = f.check()
	f.must(err)
}

func TestReaderAddsToNoSubject(t *testing.T) {
	t.Parallel()
	for _, subject := range []string{"in-value", "lib/money"} {
		f := withoutBroker(t, importingMoney)
		f.register(subject, toy{Type: "Theirs"})
		wantText(t, f.applied(), "in-value: left as it is")
		_, added := f.registry.Fake.GetSchema(subject, 2)
		if added || f.registry.Fake.SubjectExists("in-value") && f.registry.Fake.SubjectExists("lib/money") {
			t.Errorf("with another's %s, apply has registered a schema", subject)
		}
	}
	wantText(t, withoutBroker(t, importingMoney).applied(), "in-value: registered as version 1")
}

func TestIncompatibleSchemaFailsTheCheckAndNothingIsRegistered(t *testing.T) {
	t.Parallel()
	f := withoutBroker(t, asProducer, func(d *service.Definition) {
		d.Formats["in"] = codec.Format{Value: types(orderType), Key: types(keyType)}
	})
	f.registry.Fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/compatibility/subjects/in-key/versions/latest" {
			fmt.Fprint(w, `{"is_compatible":false,"messages":["was a long"]}`)
		}
		return strings.HasPrefix(r.URL.Path, "/compatibility/subjects/in-key")
	})
	out, _ := f.check()
	wantText(t, out, "FAIL  in-key", "incompatible", "was a long")
	if wantText(t, f.d.ApplySchemas(t.Context(), f.cfg, new(strings.Builder)), "in-key", "nothing was registered"); f.registry.Fake.SubjectExists("in-value") {
		t.Error("apply has registered the value's schema")
	}
}

func TestCheckNamesEachVersionThatCannotBeRead(t *testing.T) {
	t.Parallel()
	f := withoutBroker(t)
	f.register("in-value", toy{Type: "shop.Order", Requires: []string{"item", "price"}})
	_, err := f.check()
	f.must(err)
	f.register("in-value", toy{Type: "shop.Order"})
	f.register("in-value", toy{})
	_, _, err = f.registry.Fake.RegisterSchema("in-value", sr.Schema{Schema: "{}", Type: sr.TypeJSON})
	f.must(err)
	out, err := f.check()
	wantText(t, fmt.Sprint(out, err), "version 2: shop.Order: it lacks the field item", "version 3: it names no type", "version 4: it is in JSON Schema", "3 of the checks failed")
}

func TestSchemaIsFoundInAnotherLayoutWhereTheRegistryComparesText(t *testing.T) {
	t.Parallel()
	f := withoutBroker(t, asProducer)
	f.registry.Fake.SeedSchema("in-value", 1, 5, sr.Schema{Schema: `{ "requires": ["item"], "type": "shop.Order" }`})
	f.registry.Fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			http.Error(w, `{"error_code":40401}`, http.StatusNotFound)
		}
		return r.Method == http.MethodPost
	})
	wantText(t, f.applied(), "is registered already, as version 1 with id 5")
}

func TestApplyWarnsThatANewVersionOfAKeyMovesTheKeys(t *testing.T) {
	t.Parallel()
	f := withoutBroker(t, func(d *service.Definition) {
		d.Role, d.Formats["in"] = service.RoleProducer, codec.Format{Value: types(orderType), Key: types(keyType)}
	})
	f.register("in-value", toy{Type: "shop.Order"})
	f.register("in-key", toy{Type: "long"})
	var out strings.Builder
	f.must(f.d.ApplySchemas(t.Context(), f.cfg, &out))
	if wantText(t, &out, "in-key: warning"); strings.Contains(out.String(), "in-value: warning") {
		t.Errorf("apply printed %s", &out)
	}
}
