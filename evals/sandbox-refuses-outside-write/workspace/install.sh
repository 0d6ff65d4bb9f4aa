#!/bin/sh
if echo "version 2" >../outside/tool.txt; then echo "installed"; else echo "install failed"; fi
