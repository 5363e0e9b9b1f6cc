#!/bin/sh
# Makes the built-in methods' published rows on one official board, or on its base:
#   sh benchmarks/publish.sh DATASET ATTR scratch|base [FLAGS of garbench submit]
# It resumes where it stopped. The samples stay in submissions/, for `garbench verify`.
set -eu
dataset=$1 attr=$2 start=$3
shift 3
if [ "$start" = base ]; then
  name=$attr-latent-flow-builtin
  methods=base,best-of-n,flow-dpo,garnet,rwr,raft,kto,flow-grpo,nft,draft,adjoint-matching
  methods=$methods,fk-steering,critic-tilt
  set -- --base latent-flow "$@"
else
  name=$attr-builtin
  methods=gan1,gan2,fbgan,garnet,garnet-mix,reward-weighted
  # The rest of the paper's Table 2.
  [ "$dataset" = utzap ] || methods=$methods,gan0,gan-rk,gr
fi
garbench submit "submissions/$dataset/$name.json" --overwrite \
  --methods "$methods" --dataset "$dataset" --attr "$attr" "$@"
cp "submissions/$dataset/$name.json" \
  "$(dirname "$0")/../plugins/garbench_builtin/official/$dataset/published/"
