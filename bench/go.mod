module github.com/millrace/millrace/bench

go 1.26.1

require (
	github.com/millrace/millrace v0.0.0
	github.com/zenbaku/go-kitsune v0.2.0
)

require (
	github.com/zenbaku/go-kitsune/hooks v0.2.0 // indirect
	golang.org/x/sync v0.20.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/time v0.15.0 // indirect
)

replace github.com/millrace/millrace => ../
