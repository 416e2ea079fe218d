variant: pop10
