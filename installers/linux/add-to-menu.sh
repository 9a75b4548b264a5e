#!/bin/sh
# Puts ThyroView, from where this folder now lies, in this user's application menu.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$HOME/.local/bin" "$data/applications" "$data/icons/hicolor/512x512/apps"
ln -sf "$here/thyroview" "$HOME/.local/bin/thyroview"
cp "$here/thyroview.png" "$data/icons/hicolor/512x512/apps/"
cp "$here/thyroview.desktop" "$data/applications/"
echo "ThyroView is in your menu, and in ~/.local/bin."
