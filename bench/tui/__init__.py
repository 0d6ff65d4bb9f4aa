"""Times the terminal UIs of belay, Codex and pi, in tmux and against a scripted model."""
