# A contrastive loss and its gradients. `recompute` never holds the matrix of similarities.
index m, n : 12000
index d : 16
S[m, n] = Image[m, d] Text[n, d]
Loss = MEAN m. (LOGSUMEXP n. S[m, n]) - Image[m, d] Text[m, d]
dImage[m, d] = GRAD(Loss, Image[m, d])
dText[n, d] = GRAD(Loss, Text[n, d])
output dImage, dText
