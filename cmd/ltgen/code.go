package main

import (
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/layouttensor/layouttensor/internal/gokernel/fingerprint"
	"github.com/layouttensor/layouttensor/internal/gokernel/stored"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
)

// code returns the expression for a function's *compiled.Instances.
func (e *emitter) code(f *function) string {
	own := e.embedded[e.source]
	names, blockNames := f.needs.names[e.source].sorted(), f.blockNeeds.names[e.source].sorted()
	constants := e.comparedConstants(f.blockNeeds)
	made := &stored.Function{
		Directives:         stored.Sum{Names: blockNames, Sum: own.SumWithMarks(f.name(), blockNames)},
		DirectiveConstants: len(constants),
		Own:                stored.Sum{Names: names, Sum: own.SumWithMarks(f.name(), names)},
		Parameters:         f.parameters,
	}
	for _, c := range e.comparedConstants(f.needs) {
		if !slices.Contains(constants, c) {
			constants = append(constants, c)
		}
	}
	for _, c := range constants {
		made.Constants = append(made.Constants, c.Pkg().Path()+"."+c.Name())
	}
	e.describeOthers(f.needs, made)
	var listed []types.Type
	for _, in := range f.instances {
		var key []uint64
		for _, t := range in.typeArguments {
			index := slices.IndexFunc(listed, func(other types.Type) bool { return types.Identical(t, other) })
			if index < 0 {
				index, listed = len(listed), append(listed, t)
			}
			key = append(key, uint64(index))
		}
		for _, name := range f.parameters[len(key):] {
			key = append(key, in.fixed[name].bits())
		}
		made.Instances = append(made.Instances, stored.Instance{Name: in.name, Key: key, PTX: e.withoutUnchanging(in.ptx)})
	}

	format := fingerprint.FormatWithoutTiles
	if f.isKernel() {
		format = f.model.format
	}
	if slices.ContainsFunc(made.Instances, func(in stored.Instance) bool { return tilecode.UsesPixels(in.PTX) }) {
		format = fingerprint.Format
	}
	code := fmt.Sprintf("%s.Load(%d, %q, %s,\n%q", e.use(compiledPath), format, f.name(), e.filesName, e.pack(f.name(), made))
	for _, c := range constants {
		code += ",\n" + e.unchanged(c)
	}
	if listed == nil || !f.isKernel() {
		return code + ")"
	}
	var list []string
	for _, t := range listed {
		list = append(list, e.typeFor(types.TypeString(t, e.qualifier)))
	}
	return code + ",\n).Of(" + strings.Join(list, ", ") + ")"
}

func (e *emitter) typeFor(name string) string { return e.use("reflect") + ".TypeFor[" + name + "]()" }

// pack keeps the text that the generated file has if it holds the same, since another version
// of Go may compress differently.
func (e *emitter) pack(name string, f *stored.Function) string {
	text, err := f.Pack()
	if err != nil {
		panic(err) // it writes plain values to memory
	}
	now, _ := stored.Unpack(text)
	if before, err := stored.Unpack(e.oldTexts[name]); err == nil && reflect.DeepEqual(before, now) {
		return e.oldTexts[name]
	}
	return text
}

// registerMap writes variables, which unlike an init function come before the package's own.
func (e *emitter) registerMap(f *function) {
	compiled, signature := e.use(compiledPath), e.signature(f)
	register := compiled + "." + [...]string{1: "Map", 2: "Map2", 3: "Map3"}[signature.Params().Len()]
	if signature.TypeParams() == nil {
		e.printf("var _ = %s(%s, %s.At(0))\n\n", register, f.name(), e.code(f))
		return
	}
	variable, values := e.taken.claim("ltgen"+capitalized(f.name())), e.taken.claim("ltgenValuesOf"+capitalized(f.name()))
	e.printf("var %s = %s\n\n", variable, e.code(f))
	for i, in := range f.instances {
		var arguments []string
		for _, t := range in.typeArguments {
			arguments = append(arguments, types.TypeString(t, e.qualifier))
		}
		e.printf("var _ = %s(%s.InGenericCode(%s[%s], %s[%[4]s]()), %[6]s.At(%d))\n", register, compiled, f.name(), strings.Join(arguments, ", "), values, variable, i)
	}
	declared, names := e.typeParameters(signature)
	valueType := types.TypeString(types.NewSignatureType(nil, nil, nil, signature.Params(), signature.Results(), false), e.qualifier)
	e.printf("\n//go:noinline\nfunc %s%s() [2]%s {\nreturn [2]%[3]s{%[4]s%[5]s, %[4]s%[5]s}\n}\n\n", values, declared, valueType, f.name(), names)
}

// typeParameters returns "[T any, U any]" and "[T, U]", or nothing.
func (e *emitter) typeParameters(signature *types.Signature) (declared, names string) {
	if signature.TypeParams() == nil {
		return "", ""
	}
	var with, without []string
	for parameter := range signature.TypeParams().TypeParams() {
		name := parameter.Obj().Name()
		with, without = append(with, name+" "+types.TypeString(parameter.Constraint(), e.qualifier)), append(without, name)
	}
	return "[" + strings.Join(with, ", ") + "]", "[" + strings.Join(without, ", ") + "]"
}
