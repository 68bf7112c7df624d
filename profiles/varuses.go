package profiles

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/specs"
)

// varsField is the field of a spec under which templates find the vars.
const varsField = "Vars"

// checkVarUses refuses a file whose path or template uses a var that nothing in the folder
// declares. Running the template would find that only in the branches that it takes.
func checkVarUses(f specs.TeamFile, declared []string) error {
	if _, err := findUnknownVar(f.Path, declared); err != nil {
		return f.Place.InFile("path", err)
	}
	if offset, err := findUnknownVar(string(f.Text), declared); err != nil {
		return fmt.Errorf("%s: line %d: %w", f.Template, 1+strings.Count(string(f.Text[:offset]), "\n"), err)
	}
	return nil
}

func findUnknownVar(text string, declared []string) (offset int, err error) {
	trees, _ := parseTemplate(text) // one that does not parse is refused when it is rendered
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		walk(trees[name].Root, func(n parse.Node) {
			switch name, ok := usedVar(n); {
			case !ok || err != nil || slices.Contains(declared, name):
			case len(declared) == 0:
				offset, err = int(n.Position()), fmt.Errorf("unknown var %s: add it to the vars of the policy or a profile", spelling.Quote(name))
			default:
				offset, err = int(n.Position()), spelling.Unknown("var", name, declared)
			}
		})
	}
	return offset, err
}

func parseTemplate(text string) (map[string]*parse.Tree, error) {
	tree, trees := parse.New("path"), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", trees); err != nil {
		return nil, err
	}
	return trees, nil
}

// usedVar knows .Vars.KEY, $.Vars.KEY and index .Vars "KEY".
func usedVar(n parse.Node) (name string, ok bool) {
	if cmd, ok := n.(*parse.CommandNode); ok && len(cmd.Args) > 2 && cmd.Args[0].String() == "index" {
		if key, ok := cmd.Args[2].(*parse.StringNode); ok {
			return key.Text, slices.Equal(fieldsOf(cmd.Args[1]), []string{varsField})
		}
	}
	if fields := fieldsOf(n); len(fields) > 1 && fields[0] == varsField {
		return fields[1], true
	}
	return "", false
}

func fieldsOf(n parse.Node) []string {
	switch n := n.(type) {
	case *parse.FieldNode:
		return n.Ident
	case *parse.VariableNode:
		return n.Ident[1:]
	}
	return nil
}

// walk visits n and all the nodes under it.
func walk(n parse.Node, visit func(parse.Node)) {
	var children []parse.Node
	branch := func(b *parse.BranchNode) {
		if children = []parse.Node{b.Pipe, b.List}; b.ElseList != nil {
			children = append(children, b.ElseList)
		}
	}
	switch visit(n); n := n.(type) {
	case *parse.ListNode:
		children = n.Nodes
	case *parse.CommandNode:
		children = n.Args
	case *parse.ActionNode:
		children = []parse.Node{n.Pipe}
	case *parse.PipeNode:
		for _, cmd := range n.Cmds {
			children = append(children, cmd)
		}
	case *parse.TemplateNode:
		if n.Pipe != nil {
			children = []parse.Node{n.Pipe}
		}
	case *parse.IfNode:
		branch(&n.BranchNode)
	case *parse.RangeNode:
		branch(&n.BranchNode)
	case *parse.WithNode:
		branch(&n.BranchNode)
	}
	for _, child := range children {
		walk(child, visit)
	}
}
