"""What follows the likelihoods: priors, losses, actions and their evaluation."""
