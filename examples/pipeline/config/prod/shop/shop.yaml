instance: {{ .Env }}-{{ .ServerID }}
workers: {{ .Vars.workers }}
