package regen

import "go/ast"

// forgetVariants makes the type of each name unknown that several of the team's files declare,
// as those for different systems or build tags do. All of a package's files are checked
// together, and each would else be judged by the first one's declaration.
func forgetVariants(files []*ast.File, teams map[*ast.File]bool) {
	variants := map[string][]ast.Node{}
	add := func(name string, node ast.Node) {
		if name != "_" && name != "init" {
			variants[name] = append(variants[name], node)
		}
	}
	for _, file := range files {
		if !teams[file] {
			continue
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.File, *ast.GenDecl:
				return true
			case *ast.FuncDecl:
				add(funcName(node), node)
			case *ast.TypeSpec:
				add(node.Name.Name, node)
			case *ast.ValueSpec:
				for _, name := range node.Names {
					add(name.Name, node)
				}
			}
			return false
		})
	}
	for _, nodes := range variants {
		if len(nodes) > 1 {
			for _, node := range nodes {
				forgetType(node)
			}
		}
	}
}

func forgetType(node ast.Node) {
	unknown := func() ast.Expr { return &ast.BadExpr{From: node.Pos(), To: node.End()} }
	switch node := node.(type) {
	case *ast.TypeSpec:
		node.Type = unknown()
	case *ast.ValueSpec:
		node.Type = unknown()
	case *ast.FuncDecl:
		for _, list := range []*ast.FieldList{node.Type.Params, node.Type.Results} {
			if list != nil {
				for _, field := range list.List {
					field.Type = unknown()
				}
			}
		}
	}
}
