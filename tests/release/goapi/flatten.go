package main

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

// unexported is the one field that stands for all of a struct's unexported ones.
const unexported = "unexported"

// flatten declares the API of a tree's package core as one package, in which each internal type that callers can
// reach is a type of its own. apidiff knows a type of another package only by its name: it would miss a change inside
// an aliased type, and report an alias that became a real type.
func flatten(tree string) (*types.Package, error) {
	loaded, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule,
		Dir:  tree,
		// As scripts/build.sh builds the command, so that nothing is compiled twice.
		BuildFlags: []string{"-trimpath", "-tags=grpcnotrace"},
		Env:        append(os.Environ(), "CGO_ENABLED=0"),
	}, "./core")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, fmt.Errorf("cannot load the package core of %s", tree)
	}
	core := loaded[0]
	f := &flattener{
		module:  core.Module.Path,
		names:   map[*types.TypeName]string{},
		opaque:  map[*types.Named]bool{},
		imports: imports{},
	}
	source := f.source(core.Types)

	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "flat.go", source, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot flatten %s: %w", tree, err)
	}
	flat, err := (&types.Config{Importer: f.imports}).Check(core.PkgPath, files, []*ast.File{file}, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot flatten %s: %w", tree, err)
	}
	return flat, nil
}

type imports map[string]*types.Package

func (i imports) Import(path string) (*types.Package, error) {
	i[path].MarkComplete() // it has all that core refers to
	return i[path], nil
}

type flattener struct {
	module  string
	names   map[*types.TypeName]string
	queue   []*types.Named // named, and yet to be declared
	opaque  map[*types.Named]bool
	imports imports
	body    strings.Builder
}

func (f *flattener) source(core *types.Package) string {
	var exported []types.Object
	for _, name := range core.Scope().Names() {
		if token.IsExported(name) {
			exported = append(exported, core.Scope().Lookup(name))
		}
	}
	// Public names come first, so that only a type without one gets a made-up name.
	for _, object := range exported {
		_, isType := object.(*types.TypeName)
		if named, ok := types.Unalias(object.Type()).(*types.Named); isType && ok && f.ours(named) && named == named.Origin() {
			f.name(named, object.Name())
		}
	}
	for _, object := range exported {
		f.declare(object)
	}
	for i := 0; i < len(f.queue); i++ {
		f.declareType(f.queue[i])
	}
	for t := range f.opaque {
		if f.names[t.Obj()] == "" {
			f.line("type %s struct{}", f.madeUpName(t))
		}
	}
	header := "package core\n"
	for path := range f.imports {
		header += fmt.Sprintf("import %s %q\n", identifier(path), path)
	}
	return header + f.body.String()
}

func (f *flattener) ours(t *types.Named) bool {
	return t.Obj().Pkg() != nil && strings.HasPrefix(t.Obj().Pkg().Path(), f.module+"/")
}

// name gives the type's name in the flat package, which is the first that was proposed.
func (f *flattener) name(t *types.Named, proposed string) string {
	if f.names[t.Obj()] == "" {
		f.names[t.Obj()] = proposed
		f.queue = append(f.queue, t.Origin())
	}
	return f.names[t.Obj()]
}

func (f *flattener) madeUpName(t *types.Named) string {
	return identifier(strings.TrimPrefix(t.Obj().Pkg().Path(), f.module+"/") + "." + t.Obj().Name())
}

func (f *flattener) line(format string, args ...any) { fmt.Fprintf(&f.body, format+"\n", args...) }

func (f *flattener) declare(object types.Object) {
	name, t := object.Name(), object.Type()
	switch object := object.(type) {
	case *types.Const:
		value := object.Val().ExactString()
		if object.Val().Kind() == constant.Float {
			value = "1.0 * " + value // it may be a fraction of two integers
		}
		if basic, ok := t.(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
			f.line("const %s = %s", name, value)
		} else {
			f.line("const %s %s = %s", name, f.text(t), value)
		}
	case *types.Var:
		f.line("var %s %s", name, f.text(t))
	case *types.Func:
		f.line("func %s%s%s { panic(0) }", name, f.typeParameters(object.Signature().TypeParams()), f.signature(t, f.argument))
	case *types.TypeName:
		if named, ok := types.Unalias(t).(*types.Named); ok && f.names[named.Obj()] == name {
			return // it is in the queue
		}
		parameters := t.(interface{ TypeParams() *types.TypeParamList }).TypeParams()
		f.line("type %s%s = %s", name, f.typeParameters(parameters), f.text(t))
	}
}

func (f *flattener) declareType(t *types.Named) {
	name, parameters := f.names[t.Obj()], f.typeParameters(t.TypeParams())
	if declared, ok := t.Underlying().(*types.Struct); ok {
		f.declareStruct(t, declared, name, parameters)
	} else {
		f.line("type %s%s %s", name, parameters, f.text(t.Underlying()))
	}
	byValue := types.NewMethodSet(t)
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if function := method.Obj().(*types.Func); function.Exported() {
			receiver := name + typeParameterNames(function.Signature().RecvTypeParams())
			if byValue.Lookup(nil, function.Name()) == nil {
				receiver = "*" + receiver
			}
			f.line("func (%s) %s%s { panic(0) }", receiver, function.Name(), f.signature(function.Type(), f.argument))
		}
	}
}

// declareStruct keeps what callers can tell: which fields a literal can name, which are promoted, and whether == works.
// An embedded field becomes a plain one, since it has the name of its type, which may change here.
func (f *flattener) declareStruct(t *types.Named, declared *types.Struct, name, parameters string) {
	var own, promoted []string
	hidden := false
	for i := range declared.NumFields() {
		if field := declared.Field(i); field.Exported() {
			own = append(own, fmt.Sprintf("%s %s %q", field.Name(), f.text(field.Type()), declared.Tag(i)))
		} else {
			hidden = true
		}
	}
	if hidden && types.Comparable(t) {
		own = append(own, unexported+" int")
	} else if hidden {
		own = append(own, unexported+" func()")
	}
	for _, field := range nestedFields(declared, map[*types.Struct]bool{}) {
		if found, path, _ := types.LookupFieldOrMethod(t, true, nil, field.Name()); found == field && len(path) > 1 {
			promoted = append(promoted, field.Name()+" "+f.text(field.Type()))
		}
	}
	if len(promoted) > 0 {
		f.line("type promoted%s%s struct { %s }", name, parameters, strings.Join(promoted, "; "))
		own = append(own, "*promoted"+name+typeParameterNames(t.TypeParams()))
	}
	f.line("type %s%s struct { %s }", name, parameters, strings.Join(own, "; "))
}

// nestedFields lists the exported fields of a struct and of those that it embeds.
func nestedFields(t *types.Struct, seen map[*types.Struct]bool) (found []*types.Var) {
	seen[t] = true
	for field := range t.Fields() {
		if field.Exported() {
			found = append(found, field)
		}
		inner := field.Type().Underlying()
		if pointer, ok := inner.(*types.Pointer); ok {
			inner = pointer.Elem().Underlying()
		}
		if inner, ok := inner.(*types.Struct); ok && field.Embedded() && !seen[inner] {
			found = append(found, nestedFields(inner, seen)...)
		}
	}
	return found
}

// text writes a type with the names of the flat package.
func (f *flattener) text(t types.Type) string {
	var parts []string
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		for argument := range t.TypeArgs().Types() {
			parts = append(parts, f.text(argument))
		}
		return f.reference(t) + bracketed(parts)
	case *types.Pointer:
		return "*" + f.text(t.Elem())
	case *types.Slice:
		return "[]" + f.text(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), f.text(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", f.text(t.Key()), f.text(t.Elem()))
	case *types.Chan:
		keyword := map[types.ChanDir]string{types.SendRecv: "chan", types.SendOnly: "chan<-", types.RecvOnly: "<-chan"}
		return fmt.Sprintf("%s (%s)", keyword[t.Dir()], f.text(t.Elem()))
	case *types.Signature:
		return "func" + f.signature(t, f.text)
	case *types.Struct:
		for i := range t.NumFields() {
			parts = append(parts, fmt.Sprintf("%s %s %q", t.Field(i).Name(), f.text(t.Field(i).Type()), t.Tag(i)))
		}
		return "struct { " + strings.Join(parts, "; ") + " }"
	case *types.Interface:
		if !t.IsMethodSet() {
			for embedded := range t.EmbeddedTypes() {
				parts = append(parts, f.text(embedded))
			}
		}
		for method := range t.Methods() {
			parts = append(parts, method.Name()+f.signature(method.Type(), f.text))
		}
		return "interface { " + strings.Join(parts, "; ") + " }"
	case *types.Union:
		for term := range t.Terms() {
			parts = append(parts, map[bool]string{true: "~"}[term.Tilde()]+f.text(term.Type()))
		}
		return strings.Join(parts, " | ")
	default:
		return t.String()
	}
}

func (f *flattener) reference(t *types.Named) string {
	home, name := t.Obj().Pkg(), t.Obj().Name()
	switch {
	case home == nil:
		return name
	case f.ours(t):
		return f.name(t, f.madeUpName(t))
	default:
		f.imports[home.Path()] = home
		return identifier(home.Path()) + "." + name
	}
}

// argument is text for what a caller passes. If that points to a type with no public name, and nothing else in the API
// has that type, the caller can only pass nil, so its fields and methods are no part of the API.
func (f *flattener) argument(t types.Type) string {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		named, ok := types.Unalias(pointer.Elem()).(*types.Named)
		if ok && f.ours(named) && named.TypeArgs() == nil && f.names[named.Obj()] == "" {
			f.opaque[named] = true
			return "*" + f.madeUpName(named)
		}
	}
	return f.text(t)
}

func (f *flattener) signature(t types.Type, parameterText func(types.Type) string) string {
	signature := t.(*types.Signature)
	var parameters, results []string
	for parameter := range signature.Params().Variables() {
		parameters = append(parameters, parameterText(parameter.Type()))
	}
	if last := len(parameters) - 1; signature.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	for result := range signature.Results().Variables() {
		results = append(results, f.text(result.Type()))
	}
	return fmt.Sprintf("(%s) (%s)", strings.Join(parameters, ", "), strings.Join(results, ", "))
}

func (f *flattener) typeParameters(list *types.TypeParamList) string {
	var parts []string
	for parameter := range list.TypeParams() {
		parts = append(parts, parameter.Obj().Name()+" "+f.text(parameter.Constraint()))
	}
	return bracketed(parts)
}

func typeParameterNames(list *types.TypeParamList) string {
	var parts []string
	for parameter := range list.TypeParams() {
		parts = append(parts, parameter.Obj().Name())
	}
	return bracketed(parts)
}

func bracketed(parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

var identifier = strings.NewReplacer("/", "_", ".", "_", "-", "_").Replace
