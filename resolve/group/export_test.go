package group

var ClassParams = classParams
