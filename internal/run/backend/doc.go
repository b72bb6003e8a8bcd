// Package backend is where front ends, which define workflows, meet back ends,
// which run them. Package workflow is the public face of both sides.
//
// # Compiling a workflow
//
// A front end builds a tree of [core.Node] under [NewRoot], hangs a *[Code] on
// each node, and puts the root into a [Definition]:
//
//	root := flow.NewRoot()
//	root.Lists[core.MainList].Nodes = steps   // and OnCompleteList, OnErrorList
//	root.Timeout = deadline                   // with Definition.OnTimeout
//	root.Dynamic, root.Code = true, &flow.Code{Argument: outputs}
//	def := &flow.Definition{Name: name, Root: root, Source: source, Accept: checkInputs}
//	_, err := def.Graph() // reports cycles and the like
//	w := (*workflow.Workflow[json.RawMessage])(flow.Seal(def))
//
// All values are compact JSON, in which package sealed may hide secrets. Each
// kind of node uses these functions:
//
//	any            Guard → true or false, if Node.Guarded
//	Task           Run → the output
//	Branch         Argument → a string, the Name of a list; else the Default list runs
//	ForEach        Argument → an array
//	While, Until   Test → true or false
//	Parallel, Race none
//	Sleep          Argument → nanoseconds, if Node.Dynamic; else Node.Duration
//	Await          Argument → a string, if Node.Dynamic; else Node.Signal
//	Decision       Argument → a [core.Question]; Node.Timeout is its deadline
//	Child          Child → what to start; the output is the child's outputs
//	Func           Function → the output; its calls bring their own code, see [Flow]
//	Root           Argument → the run's outputs, if Node.Dynamic
//
// Nested lists that run in order set InOrder. Retry, Timeout, Optional and
// Fallback work on every kind. The answers of Guard, Argument and Test are
// recorded, and an error from them is never retried. The outputs of all kinds
// but Task and Child are made by the core. Every function gets an [Env], which
// is its context and its view of the run.
//
// # Resuming
//
// A run keeps Definition.Source. To resume it, the engine hands those bytes to
// [Config.Load], which a front end supplies as an engine option:
//
//	workflow.EngineOption(func(c *flow.Config) error { c.Load = load; return nil })
//
// Source must therefore hold all that Load needs, such as the file's path and
// text. What differs from run to run, such as the working directory, goes into
// the run's labels (workflow.Label), which child runs inherit. Engine.Define
// stores the same bytes under a version, and [Env.Stored] fetches them.
//
// # Back ends
//
// A back end is an [Opener], made public by [NewBackend]. Its [Driver] and
// [Handle] are all that workflow.Engine and workflow.Run use.
package backend
