variant: classic
connect: 4
