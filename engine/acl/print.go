package acl

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
)

// Table returns the list for a person.
func (l List) Table() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TYPE\tNAME\tOPERATION\tNEEDED TO")
	for _, e := range l {
		name := e.Name
		if e.Pattern == Prefix {
			name += " (prefix)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", e.Type, name, e.Operation, e.Purpose)
	}
	_ = table.Flush() // a Builder does not fail
	return text.String()
}

// Beyond returns the entries that an account with the others would still lack.
func (l List) Beyond(others List) List {
	return slices.DeleteFunc(slices.Clone(l), func(e Entry) bool {
		return slices.ContainsFunc(others, func(other Entry) bool {
			return other.Resource == e.Resource && (other.Operation == e.Operation || e.Operation == Describe && other.Operation.impliesDescribe())
		})
	})
}

var (
	principalForm = regexp.MustCompile(`^[^:\s\pC]+:[^\s\pC](\PC*[^\s\pC])?$`)
	plainWord     = regexp.MustCompile(`^[\w.:/@=-]+$`)
)

// Script returns a shell script that grants the list to a principal, such as User:orders. It
// passes its own arguments on to kafka-acls.sh.
func (l List) Script(principal string) (string, error) {
	if !principalForm.MatchString(principal) {
		return "", fmt.Errorf("%q is not a principal: want TYPE:NAME on one line, such as User:orders or User:CN=orders,O=shop", principal)
	}
	var text strings.Builder
	text.WriteString(`#!/bin/sh
# Run this with --bootstrap-server HOST:PORT, and an administrator's --command-config FILE.
set -e
allow() { "${KAFKA_ACLS:-kafka-acls.sh}" --add ` + quote("--allow-principal="+principal) + ` "$@" </dev/null; }
`)
	for _, g := range l.Grants() {
		if g.Name != strings.TrimSpace(g.Name) {
			return "", errors.New("kafka-acls.sh would drop the spaces around the name of " + g.String() + ": remove them")
		}
		words := []string{"allow"}
		switch g.Type {
		case ClusterType:
			words = append(words, "--cluster")
		case TransactionalIDType:
			words = append(words, quote("--transactional-id="+g.Name))
		default:
			words = append(words, quote("--"+string(g.Type)+"="+g.Name))
		}
		if g.Pattern == Prefix {
			words = append(words, "--resource-pattern-type=prefixed")
		}
		for _, o := range g.Operations {
			words = append(words, "--operation="+string(o))
		}
		text.WriteString(strings.Join(words, " ") + ` "$@"` + "\n")
	}
	return text.String(), nil
}

func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
