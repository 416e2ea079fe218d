variant: popout
