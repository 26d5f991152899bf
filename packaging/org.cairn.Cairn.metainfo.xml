<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.cairn.Cairn</id>
  <name>Cairn</name>
  <summary>Browse and manage machine-learning checkpoints</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Cairn shows the training runs in a folder with their curves, finds the best checkpoint, checks that it is sound,
      and frees disk space without losing one that matters. Every change shows its plan first.
    </p>
  </description>
  <launchable type="desktop-id">cairn.desktop</launchable>
  <provides>
    <binary>cairn</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
