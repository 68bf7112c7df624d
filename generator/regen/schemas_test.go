package regen

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
)

const (
	billsSchema = "syntax = \"proto3\";\nimport \"money.proto\";\nmessage Invoice { Money total = 1; }\n"
	moneySchema = "syntax = \"proto3\";\nmessage Money { int64 cents = 1; }\n"
)

// besideItsSchemas returns a project whose schemas are in the folder above it.
func besideItsSchemas(t *testing.T) (dir string) {
	dir = filepath.Join(t.TempDir(), "orders")
	writeFile(t, dir, "../bills.proto", billsSchema)
	writeFile(t, dir, "../money.proto", moneySchema)
	return generate(t, dir, questions.Answers{"module": "example.com/orders", "semantics": "at-least-once", "schema": "../bills.proto"})
}

func checkSaid(t *testing.T, r Result, want string) {
	t.Helper()
	said := strings.Join(r.Notes, "\n")
	for _, p := range r.Problems {
		said += "\n" + p.Path + ": " + p.Message
	}
	if r.Err != nil {
		said += "\n" + r.Err.Error()
	}
	if !strings.Contains(said, want) {
		t.Errorf("want %q in:\n%s", want, said)
	}
}

func TestTypesFollowAnImportedSchema(t *testing.T) {
	t.Parallel()
	dir := besideItsSchemas(t)
	before := treeOf(t, dir)

	writeFile(t, dir, "../money.proto", strings.Replace(moneySchema, "}", "string currency = 1; }", 1))
	broken := Run(t.Context(), dir, options(nil))
	checkStatus(t, broken, Failed)
	checkSaid(t, broken, "money.proto:2: ")
	checkTree(t, treeOf(t, dir), before)

	writeFile(t, dir, "../money.proto", strings.Replace(moneySchema, "}", "string currency = 2; }", 1))
	mended := Run(t.Context(), dir, options(nil))
	checkStatus(t, mended, Updated)
	checkSaid(t, mended, "New or changed schemas: ../money.proto. Run schemas apply")
	types := ""
	for name, text := range treeOf(t, filepath.Join(dir, "internal", "schemas")) {
		if name != "schemas.go" {
			types += text
		}
	}
	if !strings.Contains(types, "Currency") {
		t.Errorf("the types lack the new field:\n%s", types)
	}

	writeFile(t, dir, "../bills.proto", strings.Replace(billsSchema, "Invoice", "Bill", 1))
	renamed := Run(t.Context(), dir, options(nil))
	checkStatus(t, renamed, Attention)
	checkSaid(t, renamed, "internal/app/handler.go: It uses schemas.Invoice, which the schemas no longer give")
}

func TestACloneRegeneratesWithoutTheSchemasOutsideIt(t *testing.T) {
	t.Parallel()
	clone := filepath.Join(t.TempDir(), "clone")
	check(t, os.CopyFS(clone, os.DirFS(besideItsSchemas(t))))
	r := Run(t.Context(), clone, options(nil))
	checkStatus(t, r, Current)
	checkSaid(t, r, "../money.proto does not exist here, so its copy")

	writeFile(t, clone, generator.SchemasPath, "<<<<<<< HEAD")
	r = Run(t.Context(), clone, options(nil))
	checkStatus(t, r, Failed)
	checkSaid(t, r, "bills.proto does not exist: restore it")
}

func TestASchemaInThePackagesModuleMustExist(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	writeFile(t, root, "go.mod", "module example.com/shop\n")
	writeFile(t, root, "contracts/money.proto", moneySchema)
	dir := generate(t, filepath.Join(root, "internal", "orders"), questions.Answers{"layout": "package", "semantics": "at-least-once", "schema": "../../contracts/money.proto"})
	check(t, os.RemoveAll(filepath.Join(root, "contracts")))
	r := Run(t.Context(), dir, options(nil))
	checkStatus(t, r, Failed)
	checkSaid(t, r, "money.proto does not exist: restore it")
}

func TestAJSONServiceIsToldWhatARegistryChanges(t *testing.T) {
	t.Parallel()
	dir := generate(t, t.TempDir(), questions.Answers{"module": "example.com/orders", "semantics": "at-least-once"})
	opts := options(questions.Answers{"codec": "json-schema"})
	opts.AcceptMigration = false
	r := Run(t.Context(), dir, opts)
	checkStatus(t, r, Stopped)
	checkSaid(t, r, "The codec of orders changes from json to json-schema")

	opts.AcceptMigration = true
	r = Run(t.Context(), dir, opts)
	checkStatus(t, r, Attention)
	checkSaid(t, r, "decode them with Record.Unmarshal, into a type such as schemas.Deposit")
	checkStatus(t, Run(t.Context(), dir, options(nil)), Current)

	writeFile(t, dir, "schemas/key.avsc", `{"type": "record", "name": "Key", "fields": []}`)
	r = Run(t.Context(), dir, options(questions.Answers{"key-schema": "schemas/key.avsc"}))
	checkStatus(t, r, Attention)
	checkSaid(t, r, "send a schemas.Key in Event.KeyData")
}
