#!/bin/sh
# usage: backup.sh FROM TO    Copies each file in FROM to TO/NAME.bak.
mkdir -p $2
for name in $(ls $1); do
    cp $1/$name $2/$name.bak
done
