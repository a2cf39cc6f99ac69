"""What the tree algorithms share. The modules at this level serve boosting and forests alike."""
