#!/bin/sh
# Serves SmolLM2-1.7B-Instruct with llama.cpp, on all three wire formats, for opt-in tests.
# The first run installs what is missing into DIR: a download of about 4 GB, which needs python3
# and either micromamba or a llama-server on the PATH. The server is ready when /health is 200.
#
# usage: serve.sh DIR [PORT]
set -eu

dir=${1:?usage: serve.sh DIR [PORT]}
port=${2:-18089}
here=$(dirname "$0")
mkdir -p "$dir"
dir=$(cd "$dir" && pwd)

PATH="$PATH:$dir/llama/bin"
if ! command -v llama-server >/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "serve.sh: install llama.cpp, or micromamba so that this script can" >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$dir/llama" --channel conda-forge llama.cpp
fi

if [ ! -f "$dir/model.gguf" ]; then
    python3 -m venv "$dir/venv"
    "$dir/venv/bin/pip" install --quiet huggingface_hub gguf numpy
    "$dir/venv/bin/hf" download HuggingFaceTB/SmolLM2-1.7B-Instruct --local-dir "$dir/weights" \
        config.json tokenizer.json tokenizer_config.json model.safetensors
    "$dir/venv/bin/python" "$here/to_gguf.py" "$dir/weights" "$dir/model.partial"
    mv "$dir/model.partial" "$dir/model.gguf"
    rm -r "$dir/weights"
fi

exec llama-server --model "$dir/model.gguf" --host 127.0.0.1 --port "$port" --ctx-size 8192 \
    --parallel 1 --jinja --chat-template-file "$here/tools.jinja" --no-webui --offline
