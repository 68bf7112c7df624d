package protobuf

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"

	engine "github.com/kgen/kgen/engine/codec/protobuf"
	"github.com/kgen/kgen/schemas"
	shop "github.com/kgen/kgen/schemas/protobuf/testdata/schemas"
	fork "github.com/kgen/kgen/schemas/protobuf/testdata/schemas/acmeshopv1"
	"github.com/kgen/kgen/schemas/protobuf/testdata/schemas/commonv1"
)

var update = flag.Bool("update", false, "rewrite testdata/schemas")

func generateShop(t *testing.T) schemas.Result {
	const module = "github.com/kgen/kgen/"
	return generate(t, schemas.Request{
		Sets: []schemas.Set{
			{Files: []string{"testdata/protos/acme/shop/v1/order.proto"}},
			{Files: []string{"testdata/protos/fork/order.proto"}},
		},
		Read: os.ReadFile, Names: schemas.Names{},
		Package: module + "schemas/protobuf/testdata/schemas", Engine: module + "engine",
	})
}

func TestTheGeneratedCodeIsCurrent(t *testing.T) {
	result := generateShop(t)
	if len(result.Go) != 4 {
		t.Errorf("want Go for two orders, Money and Date, and got %s", outline(result))
	}
	for name, want := range result.Go {
		name = filepath.Join("testdata/schemas", name)
		if *update {
			if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(name, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(name); !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (%v): run this test with -update", name, err)
		}
	}
}

func TestGeneratedTypesWorkWithTheCodec(t *testing.T) {
	types := generateShop(t).Types
	order, forked := new(shop.Order), new(fork.Order)
	for i, into := range []proto.Message{order, forked} {
		typ := types[i][0]
		compiled, err := engine.Codec.Compile(typ.Schema)
		if err != nil {
			t.Fatal(err)
		}
		payload, err := compiled.FromJSON(typ.Name, typ.Example)
		if err != nil {
			t.Fatal(err)
		}
		if err := compiled.Unmarshal(typ.Name, compiled, payload, into); err != nil {
			t.Fatal(err)
		}
		if again, err := compiled.Marshal(typ.Name, into); !bytes.Equal(again, payload) {
			t.Errorf("%s is %x from JSON, and %x, %v from Go", typ.Example, payload, again, err)
		}
	}
	if order.GetLines()[0].GetPrice().GetCents() != 1 || order.GetDay().GetYear() != 1 || !order.GetProtoReflect_() || forked.GetState() != fork.Order_PAID {
		t.Errorf("the examples are read as %v and %v", order, forked)
	}
}

// That this test starts at all shows that two files and messages of one name can be linked.
func TestRegistration(t *testing.T) {
	money := &commonv1.Money{Cents: new(int64(5))}
	packed, err := anypb.New(money)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := packed.UnmarshalNew(); !proto.Equal(got, money) {
		t.Errorf("an Any is unpacked as %v, %v", got, err)
	}
	if _, err := protoregistry.GlobalTypes.FindExtensionByName("acme.shop.v1.note"); err != nil {
		t.Errorf("the extension is not registered: %v", err)
	}
	if _, err := protoregistry.GlobalTypes.FindMessageByName("google.type.Date"); err == nil {
		t.Error("google.type.Date is registered, so Google's own package would panic")
	}
	if _, err := protoregistry.GlobalFiles.FindFileByPath("order.proto"); err == nil {
		t.Error("order.proto is registered, so another file of that name would panic")
	}
	if imported := new(shop.Order_Line).ProtoReflect().Descriptor().ParentFile().Imports().Get(0); imported.IsPlaceholder() {
		t.Errorf("the descriptor lacks its import %s", imported.Path())
	}
}
