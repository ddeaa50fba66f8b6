package kube

import (
	"strings"

	"github.com/go-logr/logr"
)

// panicSink drops every log line but that of a recovered panic.
type panicSink struct{ server *Server }

func (s panicSink) Error(err error, _ string, _ ...any) {
	if err == nil || !strings.HasPrefix(err.Error(), "panic: ") {
		return
	}
	s.server.stage.Lock()
	defer s.server.stage.Unlock()
	s.server.witness.Panicked(err.Error())
}

func (panicSink) Init(logr.RuntimeInfo)            {}
func (panicSink) Enabled(int) bool                 { return false }
func (panicSink) Info(int, string, ...any)         {}
func (s panicSink) WithValues(...any) logr.LogSink { return s }
func (s panicSink) WithName(string) logr.LogSink   { return s }
