variant: classic
connect: 5
