// Routefeed shows where Kubernetes routing objects send requests, and runs
// feeds from a config file. To build it with plugins of your own, copy this file
// and register them.
package main

import (
	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
)

func main() {
	command.Main(plugins.Registry())
}
