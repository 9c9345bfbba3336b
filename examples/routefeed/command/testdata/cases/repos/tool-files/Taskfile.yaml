version: "3"
tasks: {a: {cmds: [b]}}
