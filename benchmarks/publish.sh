#!/bin/sh
# Publishes built-in methods' rows, in a file for each method:
#   sh benchmarks/publish.sh 100-votes METHODS [FLAGS of garbench]
#   sh benchmarks/publish.sh scratch|base METHODS DATASET ATTR [FLAGS of garbench]
# Options are those of the method's published row on open shoes. TUNE=1 searches for new ones.
# It resumes where it stopped. The samples stay in submissions/, for `verify`.
set -eu
kind=$1 methods=$2
shift 2
root=$(dirname "$0")/..
official=$root/plugins/garbench_builtin/official
export GARBENCH_IMAGES=all # `verify` needs the samples of rows that copy their data, too

case $kind in
100-votes) dataset=utzap stem=$kind task="--benchmark $kind" aim="" tuning="" ;;
scratch) # No floor binds, so that tuning seeks what the board ranks by: an unflagged win_rate.
  stem=$2 task="--dataset $1 --attr $2" aim="" tuning="--no-prune --floor fd=10000 --floor diversity=0"
  ;;
base) stem=$2-latent-flow task="--base latent-flow --dataset $1 --attr $2" aim="--drift 2" tuning="" ;;
*)
  echo "The first argument is 100-votes, scratch or base, not '$kind'." >&2
  exit 2
  ;;
esac
if [ "$kind" != 100-votes ]; then
  dataset=$1
  shift 2
fi

options_in() { # Those of a published row that were chosen, and the trials behind them.
  [ ! -f "$1" ] || python -c 'import json, re, sys
row = json.load(open(sys.argv[1]))["results"][0]
for name in re.findall(r"(\w+)=", row["variant"]):
    print("--set", row["method"] + "." + name + "=" + json.dumps(row["options"][name]).strip("\""))
print("--trials", row["trials"])
' "$1"
}

drop_pictures() { # The official files have room for those of one attribute of shoes.
  python -c 'import pathlib, sys
from garbench.runs.results_file import export_text, read_export
file = pathlib.Path(sys.argv[1])
runs = [run.model_copy(update={"previews": []}) for run in read_export(file)]
file.write_text(export_text(runs, "generated"), "utf-8")
' "$1"
}

for method in $(echo "$methods" | tr , ' '); do
  options="" # The benchmark's are the defaults there.
  if [ -n "${TUNE:-}" ]; then
    trials=$(garbench tune --methods "$method" $task $tuning --trials 12 --format md "$@")
    echo "$trials" >"$root/reports/trials/$kind-$method.md"
    options=--tuned
  elif [ "$kind" = base ]; then
    options=$(options_in "$official/utzap/published/open-latent-flow-$method.json")
  elif [ "$kind" = scratch ]; then
    options=$(options_in "$official/$dataset/published/$stem-$method.json")
  fi
  file=submissions/$dataset/$stem-$method.json
  garbench submit "$file" --overwrite --methods "$method" $task $aim $options "$@"
  cp "$file" "$official/$dataset/published/"
  case $stem in pointy-* | sporty-* | comfort-*) drop_pictures "$official/$dataset/published/${file##*/}" ;; esac
done
