package cli

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/service"
)

// ACLs returns the command that prints the permissions that the service needs.
func (c Commands) ACLs() Command {
	var f aclFlags
	return Command{
		Name: "acls",
		Help: "Print the least Kafka permissions that the commands need; connect to nothing",
		Flags: func(flags *flag.FlagSet) {
			flags.StringVar(&f.commands, "for", "", "only what these `commands` need, such as run, or lag,dlq; operator is all but run (default: all)")
			flags.StringVar(&f.principal, "principal", "", "print a script of kafka-acls.sh commands that grants them to this `principal`, such as User:"+c.Definition.Name)
			flags.BoolVar(&f.asJSON, "json", false, "print JSON")
			f.set = flags
		},
		Run: c.Configured(func(_ context.Context, cfg service.Config) error {
			text, err := f.print(c.Definition, cfg)
			if err == nil {
				_, err = fmt.Print(text)
			}
			return err
		}),
	}
}

type aclFlags struct {
	set                 *flag.FlagSet
	commands, principal string
	asJSON              bool
}

func (f aclFlags) print(d service.Definition, cfg service.Config) (_ string, err error) {
	f.set.Visit(func(given *flag.Flag) { // an unset shell variable must not grant everything
		if given.Value.String() == "" {
			err = fmt.Errorf("--%s is empty: give it a value, or leave it out", given.Name)
		}
	})
	list, listErr := d.ACLs(cfg, f.commands)
	switch err = errors.Join(err, listErr); {
	case err != nil:
		return "", err
	case f.asJSON && f.principal != "":
		return "", errors.New("--json and --principal each choose what is printed: keep one")
	case f.asJSON:
		text, err := json.Marshal(struct {
			ACLs acl.List `json:"acls"`
		}{list})
		return string(text) + "\n", err
	case f.principal != "":
		return list.Script(f.principal)
	case f.commands != "":
		return list.Table(), nil
	}
	running, err := d.ACLs(cfg, string(acl.Run))
	return fmt.Sprintf("The running service needs:\n\n%s\nThe other commands also need:\n\n%s\n"+
		"--for narrows this to some commands, and --principal prints a script that grants it:\n  %s acls --for run --principal User:%[3]s\n",
		running.Table(), list.Beyond(running).Table(), d.Name), err
}
