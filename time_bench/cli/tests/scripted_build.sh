#!/bin/sh
# Stands in for a benchmark binary: it prints the files that lie beside the link it was run by.
case " $* " in
*" --list "*) exec cat "$0.list" ;;
esac
for name; do :; done
basename "$0" >>"$(dirname "$0")/order"
echo "something that a benchmark printed"
exec cat "$0.$name"
