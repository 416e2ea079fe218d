name: lines
