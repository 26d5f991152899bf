# SPDX-License-Identifier: GPL-3.0-or-later
# The layouts that Cairn knows, the most particular first. docs/layouts.md describes the keys.

# The records of these need code, and the first three find their saves through them.
name: registry
hook: registry
---
name: ray-train
hook: ray-train
---
name: ray-tune
hook: ray-tune
---
name: huggingface
hook: huggingface
holds: [trainer_state.json, training_args.bin]
needs: trainer_state.json # written last
---
# One save of the Trainer, under any name.
name: huggingface
hook: huggingface
markers: trainer_state.json
holds: ["*model*.safetensors", "*model*.bin"]
---
name: stepdirs
hook: stepdirs
holds: training_state.json
needs: training_state.json
---
name: rolling
hook: rolling
---
name: nemo
saves: ["{name}--*consumed_samples={index}.0/", "{name}--*step={step}/"]
last: "{name}--*-last/"
unfinished: "{save}-unfinished"
holds: [context/, weights/]
---
name: speechbrain
saves: CKPT+{time}+*/
holds: CKPT.yaml
needs: CKPT.yaml
scores: CKPT.yaml
---
name: lightning
hook: lightning
holds: ["*.ckpt", checkpoint/]
---
name: ultralytics
hook: ultralytics
markers: args.yaml
saves: weights/epoch{epoch}.pt
best: weights/best.pt
last: weights/last.pt
first_epoch: 0
---
name: deepspeed
holds: [mp_rank_00_model_states.pt, zero_pp_rank_0_mp_rank_00_model_states.pt]
---
# It takes a number from the name of every entry of checkpoints/, to rotate its saves and to resume.
name: accelerate
saves: checkpoints/checkpoint_{index}/
holds: random_states_*
logs: ["*/*.tfevents.*", "logs/*/*.tfevents.*"]
strict: true
---
name: megatron
markers: latest_checkpointed_iteration.txt
saves: iter_{step}/
pointers: latest_checkpointed_iteration.txt
---
name: verl
markers: latest_checkpointed_iteration.txt
saves: global_step_{step}/
pointers: latest_checkpointed_iteration.txt
---
name: torchtitan
saves: checkpoint/step-{step}/
holds: "*.distcp"
needs: "*.metadata"
logs: tb/*/*.tfevents.*
---
name: orbax
saves: ["{step}/", "{name}_{step}/"]
holds: _CHECKPOINT_METADATA
leftovers: "*.orbax-checkpoint-tmp*/"
scores: metrics/metrics
---
name: tensorflow
saves: ["{name}{number}.index", "{name}{number}.ckpt.index"]
parts: ["{stem}.data-*", "{stem}.meta"]
needs: "*.data-*"
markers: "*.data-*"
pointers: checkpoint
---
name: mmengine
markers: last_checkpoint
saves: ["epoch_{epoch}.pth", "iter_{step}.pth"]
best: ["best_*_epoch_{epoch}.pth", "best_*_iter_{step}.pth"]
pointers: last_checkpoint
logs: "*/vis_data/scalars.json"
first_epoch: 1
---
name: detectron2
markers: last_checkpoint*
saves: ["model_{step}.pth", "model_{step}.rank_{rank}.pth"]
pointers: last_checkpoint*
---
name: timm
markers: [args.yaml, summary.csv]
saves: checkpoint-{epoch}.pth.tar
best: model_best.pth.tar
last: last.pth.tar
first_epoch: 0
---
name: fairseq
markers: checkpoint_last.pt
saves: ["checkpoint{epoch}.pt", "checkpoint_{epoch}_{step}.pt"]
first_epoch: 1
---
name: composer
saves: ep{epoch}-ba{step}-rank{rank}.pt
---
name: stable-baselines3
saves: "{name}_{step}_steps.zip"
parts: ["{name}_replay_buffer_{step}_steps.pkl", "{name}_vecnormalize_{step}_steps.pkl"]
---
# Its two handlers may count in different units.
name: ignite
markers: "*best_*=*.pt"
saves: ["{name}checkpoint_{number}.pt", "best_model_{number}_{name}=*.pt"]
---
# What has no number is the best epoch's, though nothing in the names says so.
name: skorch
markers: ["*history*.json", "*criterion*.pt"]
saves: "{name}params_{epoch}.pt"
best: params.pt
parts: ["{name}optimizer_{epoch}.pt", "{name}criterion_{epoch}.pt", "{name}history_{epoch}.json", optimizer.pt, criterion.pt]
first_epoch: 1
---
name: paddle
markers: "*.pdopt"
saves: "{epoch}.pdparams"
parts: "{epoch}.pdopt"
first_epoch: 0
---
name: xgboost
saves: "{name}_{number}.ubj"
---
name: spacy
best: model-best/
last: model-last/
holds: config.cfg
scores: meta.json
---
# Its database names each of them.
name: mlflow-models
final: models/m-*/
holds: artifacts/MLmodel
prune: never
---
name: kohya
markers: "*-state/"
saves: ["{name}-step{step}.safetensors", "{name}-{number}.safetensors"]
parts: "{stem}-state/"
---
# Each save is one tensor, which alone would look like data.
name: textual-inversion
saves: ["learned_embeds-steps-{step}.safetensors", "learned_embeds-steps-{step}.bin"]
---
# The script chooses the names.
name: keras
holds: ["*.keras", "*.h5", "*.hdf5"]
first_epoch: 1
first_logged_epoch: 0
---
name: plain
hook: plain
