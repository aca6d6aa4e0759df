log_level: {{ .Vars.log_level }}
