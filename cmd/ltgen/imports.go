package main

import (
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/tools/go/packages"
)

// imports is a types.Importer of the packages that the units import, by path.
type imports map[string]*packages.Package

func loadImports(dir string, units []*unit) (imports, error) {
	all := imports{}
	for _, u := range units {
		if len(u.functions) == 0 {
			continue
		}
		for _, file := range u.built {
			for _, spec := range file.syntax.Imports {
				if path, _ := strconv.Unquote(spec.Path.Value); path != "C" {
					all[path] = nil
				}
			}
		}
	}
	if len(all) == 0 {
		return all, nil
	}
	config := &packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedImports | packages.NeedTypes}
	loaded, err := packages.Load(config, slices.Sorted(maps.Keys(all))...)
	for _, p := range loaded {
		all[p.ID] = p
	}
	return all, err
}

// Import accepts a package with errors, which may only lack its own generated file.
func (all imports) Import(path string) (*types.Package, error) {
	switch p := all[path]; {
	case p == nil:
		return nil, fmt.Errorf("cannot import %s", path)
	case p.Name == "" && len(p.Errors) > 0:
		return nil, fmt.Errorf("cannot import %s: %s", path, p.Errors[0].Msg)
	default:
		return p.Types, nil
	}
}
